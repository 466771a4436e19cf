//! Small files of each format, cut short and mutated at random, give an error or a scene: never a panic, a hang or a
//! huge allocation.
#![cfg(feature = "files")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Cursor;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use image::ImageFormat;
use zwrite::{Camera, CameraOptions, Output, Render};

/// Notes the largest single allocation of the whole test program, whose other tests need far less than the limit.
struct Watched;

static LARGEST: AtomicUsize = AtomicUsize::new(0);

#[allow(unsafe_code)]
// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 2.0], [1.0, 0.0, 2.0], [1.0, 1.0, 2.0], [0.0, 1.0, 2.0]];

const GLTF: &str = r#"{"asset":{"version":"2.0"},"scene":0,"scenes":[{"nodes":[0]}],
"nodes":[{"children":[1,2],"scale":[1,2,1]},{"mesh":0,"rotation":[0,0,0,1],"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":0}}}},{"camera":0,"mesh":0,"skin":0}],
"cameras":[{"type":"perspective","perspective":{"yfov":0.7,"znear":0.1}}],"skins":[{"joints":[1]}],
"meshes":[{"weights":[0.5],"primitives":[{"attributes":{"POSITION":0,"NORMAL":0,"TEXCOORD_0":2},"mode":6,"material":0,"targets":[{"POSITION":0}]},{"attributes":{"POSITION":0},"indices":1}]}],
"materials":[{"alphaMode":"MASK","pbrMetallicRoughness":{"baseColorTexture":{"index":0}}}],"textures":[{"source":0}],"images":[{"bufferView":0,"mimeType":"image/png"}],
"accessors":[{"bufferView":0,"componentType":5126,"count":4,"type":"VEC3"},{"bufferView":1,"componentType":5121,"count":3,"type":"SCALAR"},{"bufferView":0,"componentType":5126,"count":4,"type":"VEC2","sparse":{"count":2,"indices":{"bufferView":1,"componentType":5121},"values":{"bufferView":0}}}],
"bufferViews":[{"buffer":0,"byteLength":48},{"buffer":0,"byteOffset":48,"byteLength":3}],"buffers":[{"byteLength":52}]}"#;

const METASHAPE: &str = r#"<document><chunk><sensors><sensor id="0" type="frame"><resolution width="40" height="30"/>
<calibration class="adjusted"><f>50</f><cx>1</cx><k1>0.1</k1><p1>0.01</p1></calibration></sensor></sensors>
<cameras><camera sensor_id="0" label="a"><transform>1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1</transform></camera></cameras>
<transform><rotation>1 0 0 0 1 0 0 0 1</rotation><scale>2</scale></transform></chunk></document>"#;

const EUROC: &str = "T_BS:\n  data: [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]\nresolution: [40, 30]\n\
intrinsics: [50, 50, 20, 15]\ndistortion_model: radtan\ndistortion_coefficients: [0.1, 0, 0, 0]\n";

const WIDE_COLMAP: &str = "1 EUCM 40 30 9 9 20 15 0.6 1\n2 FOV 40 30 9 9 20 15 1\n3 EQUIRECTANGULAR 40 30 40 30\n\
4 DIVISION 40 30 9 9 20 15 -0.1\n5 RAD_TAN_THIN_PRISM_FISHEYE 40 30 9 9 20 15 0.1 0 0 0 0 0 0.01 0 0 0.01 0 0\n";

/// Some coloured points as LAS or LAZ, in one of the point formats.
fn las(number: u8, is_compressed: bool) -> Vec<u8> {
    let mut builder = las::Builder::from((1, 4));
    builder.point_format = las::point::Format { is_compressed, ..las::point::Format::new(number).unwrap() };
    let mut writer = las::Writer::new(Cursor::new(Vec::new()), builder.into_header().unwrap()).unwrap();
    for step in 0..60u16 {
        let color = Some(las::Color::new(step * step, step, 9));
        let x = f64::from(step * step % 7);
        writer.write_point(las::Point { x, z: 9.0, color, gps_time: Some(x), ..Default::default() }).unwrap();
    }
    writer.into_inner().unwrap().into_inner()
}

fn image(format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image::RgbImage::new(4, 4).write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let (corners, words) =
        (bytemuck::cast_slice::<_, u8>(&CORNERS), |words: &[u32]| bytemuck::cast_slice::<_, u8>(words).to_vec());
    let header = |format: &str| {
        format!(
            "ply\nformat {format} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
        )
    };
    let pcd = |data: &str| format!("FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nPOINTS 4\nDATA {data}\n");
    let json = format!("{GLTF:width$}", width = GLTF.len().next_multiple_of(4));
    let glb = [
        &words(&[0x4654_6c67, 2, json.len() as u32 + 80, json.len() as u32, 0x4e4f_534a]),
        json.as_bytes(),
        &words(&[52, 0x004e_4942]),
        corners,
        &[0, 1, 2, 0],
    ]
    .concat();
    let colmap = |numbers: &[f64]| bytemuck::cast_slice::<_, u8>(numbers).to_vec();
    vec![
        ("a.obj", b"mtllib a.mtl\nv 0 0 2 1 0 0\nv 1 0 2\nv 0.3 0.3 2\nv 0 1 2\nvt 0 1\nvn 0 0 1\nusemtl m\nf 1/1/1 2/1/1 3//1 -1\nf 1 2 3\n".to_vec()),
        ("a.mtl", b"newmtl m\nKd 1 0.5 0\nd 0.5\nNs 20\nmap_Ke a.obj\nmap_Kd -s 1 2 1 a.tif\nmap_d a.mtl\n".to_vec()),
        ("a.ply", (header("ascii") + "0 0 2\n1 0 2\n1 1 2\n0 1 2\n4 0 1 2 3\n").into()),
        ("b.ply", [header("binary_little_endian").as_bytes(), corners, &[4], &words(&[0, 1, 2, 3])].concat()),
        ("a.stl", b"solid s\nfacet normal 0 0 1\nouter loop\nvertex 0 0 2\nvertex 1 0 2\nvertex 1 1 2\nendloop\nendfacet\nendsolid s\n".to_vec()),
        ("b.stl", [&[1; 80], &words(&[1])[..], corners, &[0; 2]].concat()),
        ("a.off", b"COFF\n4 1 0\n0 0 2 9 9 9\n1 0 2 9 9 9\n1 1 2 9 9 9\n0 1 2 9 9 9\n4 0 1 2 3\n".to_vec()),
        ("a.glb", glb),
        ("a.tif", image(ImageFormat::Tiff)),
        ("a.las", las(3, false)),
        ("a.laz", las(3, true)),
        ("b.laz", las(7, true)),
        ("metashape.xml", METASHAPE.into()),
        ("mav0/cam0/sensor.yaml", EUROC.into()),
        ("mav0/cam0/data.csv", b"#t,file\n15,15.png\n20,20.png\n".to_vec()),
        ("mav0/mocap0/data.csv", b"#t,x,y,z,q_RS_w,q_RS_x,q_RS_y,q_RS_z\n10,0,0,0,1,0,0,0\n20,0,0,1,1,0,0,0\n".to_vec()),
        ("wide/cameras.txt", WIDE_COLMAP.into()),
        ("wide/images.txt", (1..=5).flat_map(|id| format!("{id} 1 0 0 0 0 0 1 {id} a\n\n").into_bytes()).collect()),
        ("hot/scene_camera.json", br#"{"3":{"cam_model":{"image_width":40,"image_height":30,"projection_model_type":"OpenCV","projection_params":[50,50,20,15,0.1,0,0,0,0]}}}"#.to_vec()),
        ("scan/pose/0.txt", b"1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n".to_vec()),
        ("scan/depth/0.png", image(ImageFormat::Png)),
        ("scan/intrinsics_depth.txt", b"9 0 6 0\n0 9 4 0\n0 0 1 0\n0 0 0 1\n".to_vec()),
        ("a.pts", b"2\n0 0 2 -9 1 2 3\n1 0 2 -9 4 5 6\n".to_vec()),
        ("a.xyz", b"//X,Y,Z,Nx,Ny,Nz\n0,0,2,0,0,1\n1,0,2,0,1,0\n".to_vec()),
        ("a.pcd", (pcd("ascii") + "0 0 2\n1 0 2\n1 1 2\n0 1 2\n").into()),
        ("b.pcd", [pcd("binary").as_bytes(), corners].concat()),
        ("c.pcd", [pcd("binary_compressed").as_bytes(), &words(&[16, 48]), &[11], &corners[..12], &[0xe0, 27, 11]].concat()),
        ("points3D.txt", b"# p\n1 0 0 2 9 9 9 0.5 1 0\n".to_vec()),
        ("points3D.bin", [words(&[1, 0, 7, 0]), colmap(&[0.0, 0.0, 2.0]), vec![9; 3], colmap(&[0.5]), words(&[1, 0, 1, 0])].concat()),
        ("text/cameras.txt", b"# c\n1 SIMPLE_RADIAL 40 30 50 20 15 0.1\n2 OPENCV_FISHEYE 40 30 20 20 20 15 0 0.1 0 0\n".to_vec()),
        ("text/images.txt", b"1 1 0 0 0 0 0 1 1 a b.jpg\n1 2 -1\n2 1 0 0 0 0 0 1 2 c.jpg\n\n".to_vec()),
        ("binary/cameras.bin", [words(&[1, 0, 1, 0, 40, 0, 30, 0]), colmap(&[50.0, 20.0, 15.0])].concat()),
        ("binary/images.bin", [words(&[1, 0, 1]), colmap(&[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]), words(&[1]), b"a.png\0".to_vec(), words(&[0, 0])].concat()),
        ("transforms.json", br#"{"fl_x":50,"w":40,"h":30,"k1":0.1,"frames":[{"file_path":"a","transform_matrix":[[1,0,0,0],[0,1,0,0],[0,0,1,5],[0,0,0,1]]}]}"#.to_vec()),
        ("tum.txt", b"# t\n1.5 0 0 0 0 0 0 1\n2.5 0 0 1 0 0 0 1\n".to_vec()),
        ("named.csv", b"#time,x,y,z,qw,qx,qy,qz,speed\n1,0,0,0,1,0,0,0,2\n2,0,0,1,1,0,0,0,2\n".to_vec()),
        ("kitti.txt", b"1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 0 0 1 0 0 0 0 1 2\n".to_vec()),
        ("poses.log", b"0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n".to_vec()),
        ("cams/0_cam.txt", b"extrinsic\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n\nintrinsic\n9 0 6\n0 9 4\n0 0 1\n".to_vec()),
        ("pose/0.txt", b"1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n".to_vec()),
        ("bop/scene_camera.json", br#"{"3":{"cam_K":[50,0,20,0,50,15,0,0,1],"cam_R_w2c":[1,0,0,0,1,0,0,0,1],"cam_t_w2c":[0,0,1]}}"#.to_vec()),
    ]
}

fn mutated(rng: &mut Rng, original: &[u8]) -> Vec<u8> {
    const WORDS: [&[u8]; 10] = [
        b"-1",
        b"4294967295",
        b"99999999999999999999",
        b"1e308",
        b"nan",
        b"\n",
        b"0",
        b"7",
        b"\xff\xff\xff\x7f",
        b"30000000",
    ];
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, word) = (rng.usize(..bytes.len().max(1)).min(bytes.len()), WORDS[rng.usize(..WORDS.len())]);
        let digit = bytes[at..].iter().position(u8::is_ascii_digit).map_or(at, |found| at + found);
        let span = |at: usize, length: usize| at..bytes.len().min(at + length);
        match rng.u8(..7) {
            0 => bytes.truncate(at),
            1 => drop(bytes.splice(span(at, 1), [rng.u8(..)])),
            2 => drop(bytes.splice(span(at, word.len()), word.iter().copied())),
            3 => drop(bytes.drain(span(at, rng.usize(1..9)))),
            4 => drop(bytes.splice(span(digit, 1), word.iter().copied())),
            _ => drop(bytes.splice(span(digit, 1), [rng.u8(b'0'..=b'9')])),
        }
    }
    bytes
}

#[test]
fn damaged_files_give_an_error_or_a_result() {
    let (folder, samples, mut rng) = (tempfile::tempdir().unwrap(), samples(), Rng::with_seed(1));
    for (name, bytes) in &samples {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap())
            .and_then(|()| std::fs::write(folder.path().join(name), bytes))
            .unwrap();
    }
    let (camera, plain) =
        (Camera::perspective(12, 9, 70.0).unwrap(), zwrite::load(folder.path().join("a.ply")).unwrap());
    let options = CameraOptions { size: Some([12, 9]), intrinsics: Some([9.0; 4]), ..CameraOptions::default() };
    let draws_model = |name: &str| {
        let scene = zwrite::load(folder.path().join(name));
        scene.map(|scene| drop(scene.render(&camera, [Output::Color, Output::Normal]).unwrap())).is_ok()
    };
    let draws_cameras = |name: &str, options: &CameraOptions| {
        let file = zwrite::read_cameras(folder.path().join(name), options);
        file.map(|file| drop(plain.render_batch(&file.cameras, Output::Depth).unwrap())).is_ok()
    };
    let reads = |name: &str| match name.split_once(['.', '/']).unwrap() {
        ("a", "mtl" | "tif") => draws_model("a.obj"),
        ("a" | "b" | "c" | "points3D", _) => draws_model(name),
        (sequence @ ("mav0" | "scan"), _) => {
            draws_cameras(sequence, &CameraOptions { intrinsics: None, ..options.clone() })
        }
        _ => draws_cameras(name, &options),
    };
    for (name, original) in &samples {
        assert!(reads(name), "{name} itself is refused");
        let mut refused = 0;
        for _ in 0..if name.ends_with("glb") || name.ends_with("laz") { 3000 } else { 400 } {
            let bytes = mutated(&mut rng, original);
            std::fs::write(folder.path().join(name), &bytes).unwrap();
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| reads(name)));
            refused += usize::from(!outcome.unwrap_or_else(|_| panic!("{name}: {}", bytes.escape_ascii())));
            assert!(LARGEST.load(Relaxed) < 200 << 20, "{name}: {}", bytes.escape_ascii());
        }
        assert!(refused > 0 || name.ends_with("mtl") || name.ends_with("tif"), "{name}");
        std::fs::write(folder.path().join(name), original).unwrap();
    }
}
