//! Which columns of a trajectory hold the position and the quaternion, by their names in its header.

use crate::error::{Parsed, fault};

/// The places of a pose's numbers in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Columns {
    /// x, y and z.
    pub position: [usize; 3],
    /// x, y, z and then w.
    pub quaternion: [usize; 4],
}

/// The names in a line, in lower case and without units in brackets.
fn names(line: &str) -> Vec<String> {
    let outside_brackets: String = line.split(['[', ']', '(', ')']).step_by(2).collect();
    let words = outside_brackets.split(|letter: char| letter.is_whitespace() || "#%,;\"'".contains(letter));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The axis, from 0 for x to 3 for w, if this names a part of a quaternion: `qw`, `q_RS_w`, `orientation.w` or `q0`.
fn quaternion_axis(name: &str, has_q0: bool) -> Option<usize> {
    let numbered = ["q1", "q2", "q3", "q0"].iter().position(|&known| has_q0 && name == known);
    let short = ["rx", "ry", "rz", "rw", "ox", "oy", "oz", "ow", "w"].contains(&name);
    let is_rotation =
        short || name.starts_with('q') || ["quat", "orient", "rot"].iter().any(|part| name.contains(part));
    numbered.or(axis(name).filter(|_| is_rotation))
}

fn axis(name: &str) -> Option<usize> {
    ["x", "y", "z", "w"].iter().position(|&letter| name.ends_with(letter) && name != "index")
}

impl Columns {
    /// A time, the position and the quaternion with w last.
    pub(super) const TUM: Self = Self { position: [1, 2, 3], quaternion: [4, 5, 6, 7] };

    /// The columns that a line of text gives to rows of `count` numbers. None if it names no quaternion's w.
    pub(super) fn of_header(line: &str, count: usize) -> Parsed<Option<Self>> {
        let names = names(line);
        let has_q0 = names.iter().any(|name| name == "q0");
        let Some(w) = names.iter().position(|name| quaternion_axis(name, has_q0) == Some(3)) else { return Ok(None) };
        let is_in_quaternion = |place: usize| quaternion_axis(&names[place], has_q0);
        let find = |wanted: usize| (0..names.len()).find(|&place| is_in_quaternion(place) == Some(wanted));
        let spells_axes = |first: usize| (0..3).all(|i| names.get(first + i).and_then(|name| axis(name)) == Some(i));
        let quaternion = match [0, 1, 2].map(find) {
            [Some(x), Some(y), Some(z)] => [x, y, z, w],
            // In `x y z w x y z`, only its place beside w tells the quaternion's x from the position's.
            _ if spells_axes(w + 1) => [w + 1, w + 2, w + 3, w],
            _ if w >= 3 && spells_axes(w - 3) => [w - 3, w - 2, w - 1, w],
            _ => return Ok(None),
        };
        let position = (0..names.len()).find(|&first| spells_axes(first) && !quaternion.contains(&first));
        // A comment may have words before the names, as in `# format: time x y z …`.
        let shifted = |place: usize| (place + count).checked_sub(names.len()).filter(|_| names.len() >= count);
        let columns = position.and_then(|first| {
            let position = [shifted(first)?, shifted(first + 1)?, shifted(first + 2)?];
            let [x, y, z, w] = quaternion.map(shifted);
            Some(Self { position, quaternion: [x?, y?, z?, w?] })
        });
        columns
            .map(Some)
            .ok_or_else(|| fault!("its header names a quaternion, but not each of a row's {count} numbers"))
    }

    /// Whether the first column is left for a time or a number, which then names the view.
    pub(super) fn has_name(&self) -> bool {
        !self.position.contains(&0) && !self.quaternion.contains(&0)
    }
}
