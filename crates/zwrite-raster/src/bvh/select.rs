//! Quickselect (Hoare, 1961) that can stop and go on, for runs too long to split within one frame.
//!
//! Each pivot comes from a sample, a little past the wanted rank, as in Floyd and Rivest's SELECT (1975). Two partitions
//! then leave few items undecided, so each item is looked at about one and a half times.

use std::ops::Range;

/// About how many items a pivot is chosen from.
const SAMPLE: usize = 1024;
/// The pivot's distance from the wanted rank, in places of the sample. A sample's median strays by √1024 / 2 = 16
/// places, so this is three standard deviations.
const MARGIN: usize = 48;
/// This few undecided items are selected in one go.
const FEW: usize = 16_384;

/// A selection that is under way. At its end, the `rank` items with the least keys come first.
#[derive(Debug)]
pub(super) struct Selection {
    rank: usize,
    /// Every item before these is among the least `rank`, and none after them is.
    undecided: Range<usize>,
    partition: Option<Partition>,
}

/// Lomuto's partition of the undecided items.
#[derive(Debug)]
struct Partition {
    pivot: i64,
    /// The end of the items that were found to be less than the pivot.
    less_end: usize,
    /// The first item that has not been looked at.
    next: usize,
}

impl Selection {
    /// Begins to select from `count` items, which must be more than `rank`.
    pub(super) fn new(count: usize, rank: usize) -> Self {
        debug_assert!(rank < count);
        Self { rank, undecided: 0..count, partition: None }
    }

    /// Looks at about `budget` more items, and says whether the selection is whole. No two keys may be equal.
    pub(super) fn step<T>(&mut self, items: &mut [T], key: impl Fn(&T) -> i64, budget: usize) -> bool {
        let Range { start, end } = self.undecided;
        if end - start <= FEW {
            items[start..end].select_nth_unstable_by_key(self.rank - start, key);
            return true;
        }
        let Partition { pivot, mut less_end, next } = self.partition.take().unwrap_or_else(|| Partition {
            pivot: pivot(&items[start..end], self.rank - start, &key),
            less_end: start,
            next: start,
        });
        let stop = end.min(next.saturating_add(budget.max(1)));
        // Swapping every item spares a branch that could not be predicted.
        for place in next..stop {
            let is_less = key(&items[place]) < pivot;
            items.swap(less_end, place);
            less_end += usize::from(is_less);
        }
        if stop < end {
            self.partition = Some(Partition { pivot, less_end, next: stop });
        } else {
            self.undecided = if self.rank < less_end { start..less_end } else { less_end..end };
        }
        false
    }
}

/// A key that very likely leaves the item of `rank` in the smaller part.
fn pivot<T>(items: &[T], rank: usize, key: impl Fn(&T) -> i64) -> i64 {
    let stride = items.len() / SAMPLE;
    let mut sample: Vec<i64> = items.iter().step_by(stride).map(key).collect();
    let place = if rank < items.len() / 2 { rank / stride + MARGIN } else { rank / stride - MARGIN };
    // The pivot is an item's key and not the least, so neither part is empty and the undecided items always get fewer.
    debug_assert!(0 < place && place < sample.len());
    *sample.select_nth_unstable(place).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_items_come_first_after_a_linear_amount_of_work() {
        let mut rng = fastrand::Rng::with_seed(1);
        for case in 0..30 {
            let count = rng.usize(1..200_000);
            let rank = [0, count / 2, count - 1, rng.usize(..count)][case % 4];
            let mut items: Vec<i64> = (0..count as i64).collect();
            match case % 3 {
                0 => rng.shuffle(&mut items),
                1 => items.reverse(),
                _ => {}
            }
            let mut selection = Selection::new(count, rank);
            let mut looked_at = 0;
            while !selection.step(&mut items, |&item| item, 1000) {
                looked_at += 1000;
            }
            assert!(looked_at <= 2 * count, "{looked_at} looks for {count} items");
            assert!(items[..rank].iter().all(|&item| item < rank as i64));
            items.sort_unstable();
            assert!(items.into_iter().eq(0..count as i64));
        }
    }
}
