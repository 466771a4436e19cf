//! Jobs that meet in one folder.

use std::sync::OnceLock;

use zwrite::job::{Batch, Existing};
use zwrite::{Camera, Scene};

#[test]
fn a_job_is_not_replaced_while_it_is_being_written() {
    let folder = tempfile::tempdir().unwrap();
    let scene = Scene::new();
    let batch = Batch { existing: Existing { overwrite: true, ..Existing::default() }, ..Batch::default() };
    let run = |width: usize, progress: &(dyn Fn(usize, usize) + Sync)| {
        batch.run(&scene, &[Camera::perspective(width, 4, 60.0).unwrap()], folder.path(), progress)
    };
    // The first job writes straight into the folder, and the second is staged to replace it.
    for width in [1, 2] {
        let intruder = OnceLock::new();
        run(width, &|_, _| intruder.set(run(3, &|_, _| ())).unwrap()).unwrap();
        let refusal = intruder.into_inner().unwrap().unwrap_err();
        assert!(refusal.to_string().contains("being written"), "{refusal}");
        let depth = zwrite::read_image(&folder.path().join("depth/0000.npy"), 1.0).unwrap();
        assert_eq!(depth.width, width);
    }
}
