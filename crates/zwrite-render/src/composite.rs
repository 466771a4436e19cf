//! Sort-last compositing (Molnar et al., 1994): frames of separately rendered parts are merged by a depth test at each
//! pixel.

use std::collections::HashMap;

use zwrite_core::interrupt::checkpoint;
use zwrite_core::parallel;

use crate::request::error::{CompositeError, FrameLayout, RenderError};
use crate::request::frame::Frame;
use crate::request::output::Output;

/// The pixels that a thread takes at a time.
const CHUNK: usize = 1 << 15;

/// Merges frames by depth. The nearest frame wins at each pixel, and at a tie the earlier. Where none has a hit, the
/// first one's pixel is kept.
///
/// The frames must be of one size, with the same outputs, among them depth or distance. If they have object IDs, no two
/// may show the same one, unless `id_offsets` gives a number for each frame to add to its IDs.
pub fn composite(frames: &[&Frame], id_offsets: Option<&[u32]>) -> Result<Frame, RenderError> {
    let first = check_layouts(frames)?;
    let depths: Option<Vec<_>> = frames.iter().map(|frame| frame.depth().or(frame.distance())).collect();
    let depths = depths.ok_or(CompositeError::NoDepth)?;
    check_ids(frames, id_offsets)?;

    let (winners, covered) = nearest_frames(frames, &depths);
    let outputs: Vec<_> = first.outputs().collect();
    let mut merged = Frame::default();
    for (output, image) in merged.target(first.width(), first.height(), &outputs).images() {
        let parts: Vec<&[u8]> = frames.iter().flat_map(|frame| frame.bytes(output)).collect();
        copy_winners(&parts, &winners, id_offsets.filter(|_| output == Output::ObjectId), image);
    }
    merged.stats.covered_pixels = covered;
    for frame in frames {
        merged.stats.triangles += frame.stats.triangles;
        merged.stats.skipped += frame.stats.skipped;
        merged.stats.shaded += frame.stats.shaded;
    }
    Ok(merged)
}

fn layout_of(frame: &Frame) -> FrameLayout {
    let mut outputs: Vec<Output> = frame.outputs().collect();
    outputs.sort_unstable_by_key(|&output| <&str>::from(output));
    FrameLayout { width: frame.width(), height: frame.height(), outputs }
}

/// Checks that there are frames, all of one size and with the same outputs, and gives the first.
fn check_layouts<'a>(frames: &[&'a Frame]) -> Result<&'a Frame, CompositeError> {
    let &first = frames.first().ok_or(CompositeError::NoFrames)?;
    let expected = layout_of(first);
    match frames.iter().position(|frame| layout_of(frame) != expected) {
        Some(frame) => Err(CompositeError::Layouts { frame, layout: layout_of(frames[frame]), first: expected }),
        None => Ok(first),
    }
}

/// Checks that every object ID fits 32 bits with its frame's offset, and that no two frames share an ID unless offsets
/// are given. Offsets are the user's word that any IDs which still meet are meant to.
fn check_ids(frames: &[&Frame], offsets: Option<&[u32]>) -> Result<(), CompositeError> {
    if let Some(offsets) = offsets
        && offsets.len() != frames.len()
    {
        return Err(CompositeError::OffsetCount { offsets: offsets.len(), frames: frames.len() });
    }
    let mut owners = HashMap::new();
    for (index, frame) in frames.iter().enumerate() {
        checkpoint();
        let runs = frame.object_id().unwrap_or_default().chunk_by(u32::eq);
        for id in runs.map(|run| run[0]).filter(|&id| id != 0) {
            if let Some(offsets) = offsets {
                if id.checked_add(offsets[index]).is_none() {
                    return Err(CompositeError::IdOverflow { id, frame: index });
                }
                continue;
            }
            let owner = *owners.entry(id).or_insert(index);
            if owner != index {
                return Err(CompositeError::SharedId { id, first: owner, second: index });
            }
        }
    }
    Ok(())
}

/// The index of the nearest frame at each pixel, and the number of pixels where any frame has a hit.
fn nearest_frames(frames: &[&Frame], depths: &[&[f32]]) -> (Vec<u32>, u64) {
    // Where a lens sees sideways or backwards there is a distance but no depth.
    let distances: Vec<_> = frames.iter().map(|frame| frame.distance()).collect();
    let depth_or_distance = |frame: usize, pixel: usize| match (depths[frame][pixel], distances[frame]) {
        (depth, _) if depth > 0.0 => depth,
        (_, Some(distances)) if distances[pixel] > 0.0 => distances[pixel],
        _ => f32::INFINITY,
    };
    let mut winners = vec![0u32; depths[0].len()];
    let covered = parallel::map(winners.chunks_mut(CHUNK).enumerate(), |(chunk, winners)| {
        let mut z_buffer = vec![f32::INFINITY; winners.len()];
        for frame in 0..frames.len() {
            for (pixel, (winner, nearest)) in (chunk * CHUNK..).zip(winners.iter_mut().zip(&mut z_buffer)) {
                let depth = depth_or_distance(frame, pixel);
                if depth < *nearest {
                    *winner = frame as u32;
                    *nearest = depth;
                }
            }
        }
        z_buffer.iter().filter(|nearest| nearest.is_finite()).count() as u64
    });
    (winners, covered.iter().sum())
}

/// Gives each pixel of `image` its value in the winning frame's part, plus that frame's offset if the values are IDs.
fn copy_winners(parts: &[&[u8]], winners: &[u32], id_offsets: Option<&[u32]>, image: &mut [u8]) {
    let Some(pixel_bytes) = image.len().checked_div(winners.len()) else { return };
    let chunks = image.chunks_mut(CHUNK * pixel_bytes).zip(winners.chunks(CHUNK)).enumerate();
    parallel::for_each(chunks, |(chunk, (image, winners))| {
        let mut done = 0;
        for run in winners.chunk_by(u32::eq) {
            let frame = run[0] as usize;
            let to = &mut image[done * pixel_bytes..(done + run.len()) * pixel_bytes];
            to.copy_from_slice(&parts[frame][(chunk * CHUNK + done) * pixel_bytes..][..to.len()]);
            if let Some(offsets) = id_offsets {
                let ids: &mut [u32] = bytemuck::cast_slice_mut(to);
                for id in ids.iter_mut().filter(|id| **id != 0) {
                    *id += offsets[frame];
                }
            }
            done += run.len();
        }
    });
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;

    fn row(depths: &[f32], ids: &[u32]) -> Frame {
        let images = [(Output::Depth, cast_slice(depths)), (Output::ObjectId, cast_slice(ids))];
        Frame::from_images(depths.len(), 1, images).unwrap()
    }

    #[test]
    fn the_nearest_hit_wins_and_the_earlier_frame_at_a_tie() {
        let first = row(&[1.0, 3.0, 2.0, 0.0, 4.0, 0.0], &[1, 1, 1, 0, 1, 0]);
        let second = row(&[2.0, 2.0, 2.0, 5.0, 0.0, 0.0], &[1, 1, 1, 1, 0, 0]);
        let merged = composite(&[&first, &second], Some(&[10, 20])).unwrap();
        assert_eq!(merged.depth().unwrap(), [1.0, 2.0, 2.0, 5.0, 4.0, 0.0]);
        assert_eq!(merged.object_id().unwrap(), [11, 21, 11, 21, 11, 0]);
        assert_eq!(merged.stats.covered_pixels, 5);
    }

    #[test]
    fn frames_that_cannot_be_merged_are_refused_with_the_reason() {
        let one = row(&[1.0], &[7]);
        let reason = |frames: &[&Frame], offsets| composite(frames, offsets).unwrap_err().to_string();
        assert!(reason(&[], None).contains("no frames"));
        assert!(reason(&[&one, &row(&[1.0; 2], &[2; 2])], None).contains("frame 1 is 2x1"));
        assert!(reason(&[&one, &one], None).contains("frames 0 and 1 both show object ID 7"));
        assert!(reason(&[&one, &one], Some(&[0])).contains("1 ID offsets for 2 frames"));
        assert!(reason(&[&one, &one], Some(&[0, u32::MAX])).contains("does not fit 32 bits"));
    }
}
