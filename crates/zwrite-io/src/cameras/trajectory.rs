//! Text files of many camera-to-world poses, told apart by how many numbers their lines have.

use zwrite_scene::Pose;

use super::columns::Columns;
use super::poses::{NamedPose, from_matrix, from_quaternion};
use crate::error::Parsed;
use crate::text::Scanner;

/// How each pose is written.
#[derive(Clone, Copy)]
enum Layout {
    /// A line with a position and a quaternion, as TUM and EuRoC have it.
    Quaternion(Columns),
    /// A line with a 3×4 or 4×4 matrix, as KITTI and Replica have it.
    MatrixLine,
    /// Four lines of a matrix.
    MatrixRows,
    /// A line of three numbers and then four lines of a matrix, as Redwood's and Tanks and Temples' `.log` has it.
    Log,
}

impl Layout {
    /// From what stands above the first line of numbers, and the count of those.
    fn of(header: &str, count: usize, text: &Scanner) -> Parsed<Self> {
        for line in header.rsplit(['\n', '\r']) {
            if let Some(columns) = Columns::of_header(line, count).map_err(|fault| text.fault(fault.cause))? {
                return Ok(Self::Quaternion(columns));
            }
        }
        match count {
            3 => Ok(Self::Log),
            4 => Ok(Self::MatrixRows),
            8 => Ok(Self::Quaternion(Columns::TUM)),
            12 | 16 => Ok(Self::MatrixLine),
            _ => Err(text.fault(format!(
                "this line has {count} numbers, and no header names them. A pose is 8, as in a TUM trajectory, or a \
                 matrix's 12 or 16, with decimal points"
            ))),
        }
    }

    /// The next pose, unless it was lost, and its name if it has one. The first line has `count` numbers.
    fn pose(self, text: &mut Scanner, count: usize) -> Parsed<(Option<String>, Option<Pose>)> {
        let first_word = text.clone().keyword();
        let (name, pose) = match self {
            Self::Quaternion(columns) => {
                let values = text.row(count)?;
                let position = columns.position.map(|place| values[place]);
                let quaternion = columns.quaternion.map(|place| values[place]);
                let is_finite = position.iter().chain(&quaternion).all(|value| value.is_finite());
                let pose = (is_finite && quaternion != [0.0; 4]).then(|| from_quaternion(quaternion, position));
                (columns.has_name().then_some(first_word), pose.transpose())
            }
            Self::MatrixLine => (None, from_matrix(&text.row(count)?)),
            Self::MatrixRows => (None, from_matrix(text.matrix::<4>()?.as_flattened())),
            Self::Log => {
                text.row(count)?;
                (None, from_matrix(text.matrix::<4>()?.as_flattened()))
            }
        };
        Ok((name, pose.map_err(|fault| text.fault(fault.cause))?))
    }
}

/// The poses of a text, each named after its time or else its place.
pub(super) fn poses(whole: &str) -> Parsed<Vec<NamedPose>> {
    let mut text = Scanner::with_commas(whole);
    let header = text.header();
    if !text.more() {
        return Err(text.fault("no line starts with a number, so this is no trajectory"));
    }
    let count = text.clone().each_word(Scanner::number).collect::<Parsed<Vec<_>>>()?.len();
    let layout = Layout::of(&header, count, &text)?;
    let mut poses = Vec::new();
    while text.more() {
        let (name, pose) = layout.pose(&mut text, count)?;
        poses.push((name.unwrap_or_else(|| format!("{:04}", poses.len())), pose));
    }
    Ok(poses)
}
