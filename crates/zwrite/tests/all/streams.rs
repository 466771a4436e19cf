//! A stream gives one item for each shot, whatever goes wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};

use zwrite::{Camera, Frame, Lens, Mesh, Method, Options, Render, RenderError, Scene};

fn triangle() -> Scene {
    let mut scene = Scene::new();
    scene.add(&Mesh::new(&[[-1.0, -1.0, 2.0], [1.0, -1.0, 2.0], [0.0, 1.0, 2.0]], [[0, 1, 2]]).unwrap());
    scene
}

/// A camera that its frame's width identifies.
fn camera(width: usize) -> Camera {
    Camera::perspective(width, 4, 60.0).unwrap()
}

fn width(item: Result<Frame, RenderError>) -> Option<usize> {
    item.ok().map(|frame| frame.width())
}

#[test]
fn an_error_takes_its_own_shots_place() {
    let is_bad = |width: usize| [1, 11, 12, 32, 33, 80].contains(&width);
    let lens = Lens::fisheye([0.1, 0.0, 0.0, 0.0]).unwrap();
    let with_fault = |width| if is_bad(width) { camera(width).with_lens(lens.clone()).unwrap() } else { camera(width) };
    let stream = triangle().stream((1..=80).map(with_fault), Options::default().with_method(Method::Painter));
    let expected: Vec<_> = (1..=80).map(|width| (!is_bad(width)).then_some(width)).collect();
    assert_eq!(stream.map(width).collect::<Vec<_>>(), expected);
}

#[test]
fn a_call_that_unwinds_loses_no_shot() {
    let cameras = (1..=4).map(|width| if width == 3 { panic!("the source of cameras fails") } else { camera(width) });
    let mut stream = triangle().stream(cameras, Options::default());
    assert!(catch_unwind(AssertUnwindSafe(|| stream.next())).is_err());
    assert_eq!(stream.map(width).collect::<Vec<_>>(), [Some(1), Some(2), Some(4)]);
}
