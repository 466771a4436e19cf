//! Text files of many camera-to-world poses, told apart by how many numbers their lines have.

use zwrite_scene::{Camera, Pose};

use super::columns::Columns;
use super::options::CameraOptions;
use super::poses::{cameras, from_matrix, from_quaternion};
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

/// All the numbers of a line.
fn numbers(text: &mut Scanner) -> Parsed<Vec<f64>> {
    text.each_word(Scanner::number).collect()
}

/// The next line that has anything, which must be `count` numbers.
fn row(text: &mut Scanner, count: usize) -> Parsed<Vec<f64>> {
    text.more();
    let values = numbers(text)?;
    if values.len() < count {
        return Err(text.expected("a number"));
    }
    if values.len() > count {
        return Err(text.fault(format!("expected {count} numbers, with decimal points, and this line has more")));
    }
    Ok(values)
}

fn matrix_rows(text: &mut Scanner) -> Parsed<Vec<f64>> {
    Ok((0..4).map(|_| row(text, 4)).collect::<Parsed<Vec<_>>>()?.concat())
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
                let values = row(text, count)?;
                let position = columns.position.map(|place| values[place]);
                let quaternion = columns.quaternion.map(|place| values[place]);
                let is_finite = position.iter().chain(&quaternion).all(|value| value.is_finite());
                let pose = (is_finite && quaternion != [0.0; 4]).then(|| from_quaternion(quaternion, position));
                (columns.has_name().then_some(first_word), pose.transpose())
            }
            Self::MatrixLine => (None, from_matrix(&row(text, count)?)),
            Self::MatrixRows => (None, from_matrix(&matrix_rows(text)?)),
            Self::Log => {
                row(text, count)?;
                (None, from_matrix(&matrix_rows(text)?))
            }
        };
        Ok((name, pose.map_err(|fault| text.fault(fault.cause))?))
    }
}

pub(super) fn read(whole: &str, options: &CameraOptions, warnings: &mut Vec<String>) -> Parsed<Vec<Camera>> {
    let mut text = Scanner::with_commas(whole);
    let header = text.header();
    if !text.more() {
        return Err(text.fault("no line starts with a number, so this is no trajectory"));
    }
    let count = numbers(&mut text.clone())?.len();
    let layout = Layout::of(&header, count, &text)?;
    if header.contains("q_RS_") {
        warnings
            .push("these are EuRoC's poses of the body: the camera's T_BS in its sensor.yaml is not applied".into());
    }

    let mut poses = Vec::new();
    while text.more() {
        let (name, pose) = layout.pose(&mut text, count)?;
        poses.push((name.unwrap_or_else(|| format!("{:04}", poses.len())), pose));
    }
    cameras(poses, options, warnings)
}
