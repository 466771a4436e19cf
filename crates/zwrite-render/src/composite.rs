//! Frames of separately rendered parts, merged by depth.

use std::collections::HashMap;

use zwrite_core::interrupt::checkpoint;
use zwrite_core::parallel;

use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::output::Output;

/// Pixels that a thread takes at a time.
const CHUNK: usize = 1 << 15;

/// The nearest frame wins at each pixel, and at a tie the earlier. Where none has a hit, the first one's pixel is kept.
///
/// The frames must be of one size, with the same outputs, among them depth or distance. If they have object IDs, no two
/// may show the same one, unless `id_offsets` gives a number for each frame to add to its IDs.
pub fn composite(frames: &[&Frame], id_offsets: Option<&[u32]>) -> Result<Frame, RenderError> {
    let senseless = |message: String| Err(RenderError::Senseless(message));
    let Some(&first) = frames.first() else { return senseless("there are no frames to composite".into()) };
    let names = |frame: &Frame| {
        let mut names: Vec<&str> = frame.outputs().map(Into::into).collect();
        names.sort_unstable();
        format!("{}x{} with {}", frame.width(), frame.height(), names.join(", "))
    };
    if let Some(i) = frames.iter().position(|frame| names(frame) != names(first)) {
        return senseless(format!("frame {i} is {}, but frame 0 is {}", names(frames[i]), names(first)));
    }
    let Some(depths) = frames.iter().map(|frame| frame.depth().or(frame.distance())).collect::<Option<Vec<_>>>() else {
        return senseless("frames need depth or distance to be composited".into());
    };
    match id_offsets {
        Some(offsets) if offsets.len() != frames.len() => {
            return senseless(format!("there are {} ID offsets for {} frames", offsets.len(), frames.len()));
        }
        _ => check_ids(frames, id_offsets)?,
    }

    let (winners, covered) = winners(frames, &depths);
    let (mut merged, outputs) = (Frame::default(), first.outputs().collect::<Vec<_>>());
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

/// The nearest frame at each pixel, and at how many pixels any has a hit.
fn winners(frames: &[&Frame], depths: &[&[f32]]) -> (Vec<u32>, u64) {
    // Where a lens sees sideways or backwards there is a distance but no depth.
    let distances: Vec<_> = frames.iter().map(|frame| frame.distance()).collect();
    let reach = |frame: usize, pixel: usize| match (depths[frame][pixel], distances[frame]) {
        (depth, _) if depth > 0.0 => depth,
        (_, Some(distances)) if distances[pixel] > 0.0 => distances[pixel],
        _ => f32::INFINITY,
    };
    let mut winners = vec![0u32; depths[0].len()];
    let covered = parallel::map(winners.chunks_mut(CHUNK).enumerate(), |(chunk, winners)| {
        let mut nearest = vec![f32::INFINITY; winners.len()];
        for frame in 0..frames.len() {
            for (pixel, (winner, nearest)) in (chunk * CHUNK..).zip(winners.iter_mut().zip(&mut nearest)) {
                if reach(frame, pixel) < *nearest {
                    (*winner, *nearest) = (frame as u32, reach(frame, pixel));
                }
            }
        }
        nearest.iter().filter(|nearest| nearest.is_finite()).count() as u64
    });
    (winners, covered.iter().sum())
}

/// Gives each pixel of `image` its winner's value, plus that frame's offset if the values are IDs.
fn copy_winners(parts: &[&[u8]], winners: &[u32], id_offsets: Option<&[u32]>, image: &mut [u8]) {
    let Some(size) = image.len().checked_div(winners.len()) else { return };
    let chunks = image.chunks_mut(CHUNK * size).zip(winners.chunks(CHUNK)).enumerate();
    parallel::for_each(chunks, |(chunk, (image, winners))| {
        let mut done = 0;
        for run in winners.chunk_by(u32::eq) {
            let (frame, to) = (run[0] as usize, &mut image[done * size..(done + run.len()) * size]);
            to.copy_from_slice(&parts[frame][(chunk * CHUNK + done) * size..][..to.len()]);
            if let Some(offsets) = id_offsets {
                let ids: &mut [u32] = bytemuck::cast_slice_mut(to);
                ids.iter_mut().filter(|id| **id != 0).for_each(|id| *id += offsets[frame]);
            }
            done += run.len();
        }
    });
}

fn check_ids(frames: &[&Frame], offsets: Option<&[u32]>) -> Result<(), RenderError> {
    let mut owners = HashMap::new();
    for (i, frame) in frames.iter().enumerate() {
        checkpoint();
        for own in frame.object_id().unwrap_or_default().chunk_by(u32::eq).map(|run| run[0]).filter(|&id| id != 0) {
            let Some(id) = own.checked_add(offsets.map_or(0, |offsets| offsets[i])) else {
                return Err(RenderError::Senseless(format!(
                    "object ID {own} of frame {i} does not fit 32 bits with its offset"
                )));
            };
            // Offsets that are given are the user's word that any IDs which still meet are meant to.
            match owners.entry(id).or_insert(i) {
                other if *other != i && offsets.is_none() => {
                    return Err(RenderError::Senseless(format!(
                        "frames {other} and {i} both show object ID {id}: give the objects distinct IDs, or give ID \
                         offsets"
                    )));
                }
                _ => {}
            }
        }
    }
    Ok(())
}
