//! Vectors that are looked up by a mask of lanes, for instruction sets that are slow to work them out.

/// The most lanes that the tables serve.
pub(super) const TABLE_LANES: usize = 8;

/// One vector, which lies within one cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Row(pub [i32; TABLE_LANES]);

type Table = [Row; 1 << TABLE_LANES];

/// The results of [`Lanes::running_count`](super::Lanes::running_count).
pub(super) static RUNNING_COUNTS: Table = tables().0;
/// The results of [`Lanes::set_lanes`](super::Lanes::set_lanes).
pub(super) static SET_LANES: Table = tables().1;

const fn tables() -> (Table, Table) {
    let mut running_counts = [Row([0; TABLE_LANES]); 1 << TABLE_LANES];
    let mut set_lanes = running_counts;
    let mut mask = 0;
    while mask < 1 << TABLE_LANES {
        let mut count = 0;
        let mut lane = 0;
        while lane < TABLE_LANES {
            if mask >> lane & 1 == 1 {
                set_lanes[mask].0[count] = lane as i32;
                count += 1;
            }
            running_counts[mask].0[lane] = count as i32;
            lane += 1;
        }
        mask += 1;
    }
    (running_counts, set_lanes)
}
