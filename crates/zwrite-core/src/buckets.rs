//! Values grouped by a small integer, with a counting sort.

use crate::interrupt::paced;

/// Values in numbered buckets, all in one array. Each bucket keeps the order in which its values were given.
#[derive(Clone, Debug)]
pub struct Buckets<T> {
    values: Vec<T>,
    /// Where each bucket starts in `values`, and lastly where the last bucket ends.
    starts: Vec<usize>,
}

impl<T: Copy + Default> Buckets<T> {
    /// Sorts pairs of a bucket, which must be below `count`, and a value. The pairs are gone through twice.
    #[inline]
    pub fn new(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // The entry after a bucket's own is first the bucket's size, then its start, and at last its end.
        let mut starts = vec![0; count + 1];
        let cursors = &mut starts[1..];
        paced(pairs.clone()).for_each(|(bucket, _)| cursors[bucket] += 1);
        let mut total = 0;
        for cursor in cursors.iter_mut() {
            let size = std::mem::replace(cursor, total);
            total += size;
        }
        let mut values = vec![T::default(); total];
        paced(pairs).for_each(|(bucket, value)| {
            values[cursors[bucket]] = value;
            cursors[bucket] += 1;
        });
        Self { values, starts }
    }

    /// The number of buckets, empty ones included.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The values of one bucket.
    #[inline]
    pub fn get(&self, bucket: usize) -> &[T] {
        &self.values[self.starts[bucket]..self.starts[bucket + 1]]
    }

    /// All values, one bucket after another.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// [`values`](Self::values), to keep.
    pub fn into_values(self) -> Vec<T> {
        self.values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bucket_has_its_own_values_in_the_order_given() {
        let buckets = Buckets::new(4, [(2, 'a'), (0, 'b'), (2, 'c'), (0, 'd'), (2, 'e')].into_iter());
        assert_eq!(buckets.count(), 4);
        assert_eq!([0, 1, 2, 3].map(|bucket| String::from_iter(buckets.get(bucket))), ["bd", "", "ace", ""]);
        assert_eq!(buckets.into_values(), ['b', 'd', 'a', 'c', 'e']);
    }
}
