//! Refines the quick order by median splits along the longest axis, a little at a time.

use glam::Vec3;
use zwrite_core::geometry::Primitives;
use zwrite_core::simd::sortable;
use zwrite_core::{memory, parallel};

use super::WIDTH;
use super::order::Order;
use super::select::Selection;

/// The most triangles that a small step splits in two at once. That takes under a millisecond.
const LARGEST_SPLIT: usize = WIDTH.pow(4);
/// A run of this many triangles stays in cache, and is split all the way down in one step.
const SUBTREE: usize = WIDTH.pow(3);
/// About how many triangles are looked at to find a run's longest axis.
const AXIS_SAMPLE: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Item {
    /// The middle of the triangle's box, from the order's inner point.
    centre: Vec3,
    triangle: i32,
}

/// One sweep over all the triangles.
#[derive(Clone, Copy, Debug)]
enum Pass {
    FindCentres,
    /// Splits each run of this many triangles in two.
    Halve(usize),
    SplitSubtrees,
}

/// A refinement that is under way. The vertices may move between its steps.
#[derive(Debug)]
pub struct Sorter {
    quick: Order,
    items: Vec<Item>,
    sorted: Vec<i32>,
    pass: Pass,
    /// How many triangles the pass has been through.
    done: usize,
    /// The split of a run that is too long for one step, and its axis.
    long_split: Option<(Selection, usize)>,
}

impl Sorter {
    /// Begins with the quick order of some primitives.
    pub fn new(quick: Order) -> Self {
        let room = quick.packets.len() * WIDTH;
        Self {
            quick,
            items: memory::reserve(room),
            sorted: memory::reserve(room),
            pass: Pass::FindCentres,
            done: 0,
            long_split: None,
        }
    }

    /// Takes about `triangles` more through the current pass, and gives the refined order once there is one.
    pub fn step(&mut self, primitives: &Primitives, triangles: usize) -> Option<Order> {
        let count = primitives.len();
        let run = if let Pass::Halve(run) = self.pass { run } else { SUBTREE };
        let mut end = count.min(self.done + triangles.clamp(1, count.max(1)).next_multiple_of(run));
        match self.pass {
            Pass::FindCentres => self.find_centres(primitives, end),
            Pass::Halve(_) if self.long_split.is_some() || run > LARGEST_SPLIT.max(triangles) => {
                end = count.min(self.done + run);
                if !self.halve_long_run(end, run / 2, triangles) {
                    return None;
                }
            }
            Pass::Halve(_) => {
                let runs = self.items[self.done..end].chunks_mut(run).filter(|items| items.len() > run / 2);
                parallel::for_each(runs, |items| _ = split_at(items, run / 2));
            }
            Pass::SplitSubtrees => {
                parallel::for_each(self.items[self.done..end].chunks_mut(run), split_all);
                memory::grow(&mut self.sorted, end, |place| self.items[place].triangle);
            }
        }
        self.done = end;
        if end < count {
            return None;
        }
        let next_run = match self.pass {
            Pass::FindCentres => count.next_power_of_two(),
            Pass::Halve(run) => run / 2,
            Pass::SplitSubtrees => {
                return Some(Order::new(std::mem::take(&mut self.sorted), count, self.quick.inner_point, true));
            }
        };
        self.pass = if next_run > SUBTREE { Pass::Halve(next_run) } else { Pass::SplitSubtrees };
        self.done = 0;
        None
    }

    /// Does all the steps that are left.
    pub fn finish(mut self, primitives: &Primitives) -> Order {
        loop {
            if let Some(order) = self.step(primitives, usize::MAX) {
                return order;
            }
        }
    }

    /// Works on splitting the run that stops at `end` after its first `middle` items, and says whether that is done.
    fn halve_long_run(&mut self, end: usize, middle: usize, triangles: usize) -> bool {
        let items = &mut self.items[self.done..end];
        if items.len() <= middle {
            return true;
        }
        let (mut selection, axis) =
            self.long_split.take().unwrap_or_else(|| (Selection::new(items.len(), middle), longest_axis(items)));
        // The triangle's number makes every key distinct.
        let key = |item: &Item| i64::from(sortable(item.centre[axis])) << 32 | i64::from(item.triangle);
        let is_done = selection.step(items, key, triangles);
        if !is_done {
            self.long_split = Some((selection, axis));
        }
        is_done
    }

    fn find_centres(&mut self, primitives: &Primitives, end: usize) {
        let quick = &self.quick;
        memory::grow(&mut self.items, end, |place| {
            let triangle = quick.packets.as_flattened()[place];
            let [a, b, c] = primitives.triangle(triangle as usize);
            let centre = (a.min(b).min(c).midpoint(a.max(b).max(c)) - quick.inner_point).as_vec3();
            Item { centre: if centre.is_finite() { centre } else { Vec3::ZERO }, triangle }
        });
    }
}

/// Splits again and again, always between two subtrees, down to half packets. Those stay together for narrow vectors.
fn split_all(items: &mut [Item]) {
    if items.len() > WIDTH / 2 {
        let largest_subtree = WIDTH.pow((items.len() - 1).ilog(WIDTH)).max(WIDTH / 2);
        let middle = items.len().div_ceil(largest_subtree) / 2 * largest_subtree;
        split_at(items, middle).into_iter().for_each(split_all);
    }
}

/// The axis along which a sample of the items' centres spreads most.
fn longest_axis(items: &[Item]) -> usize {
    let sample = items.iter().step_by(items.len() / AXIS_SAMPLE + 1);
    let grown = |[low, high]: [Vec3; 2], item: &Item| [low.min(item.centre), high.max(item.centre)];
    let [low, high] = sample.fold([Vec3::MAX, Vec3::MIN], grown);
    (high - low).max_position()
}

/// Puts first the `middle` items that lie least far along their longest axis.
fn split_at(items: &mut [Item], middle: usize) -> [&mut [Item]; 2] {
    let axis = longest_axis(items);
    items.select_nth_unstable_by_key(middle, |item| sortable(item.centre[axis]));
    items.split_at_mut(middle).into()
}
