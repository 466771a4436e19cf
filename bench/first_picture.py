"""A whole script, from start to a saved depth map, to be timed from outside: first_picture.py LIBRARY MODEL OUTPUT

LIBRARY is zwrite, pyrender or open3d. The model should lie within about 0.2 of (0, 0.12, 0), as Stanford's scans do.
"""

import os
import sys

import numpy as np

library, model, output = sys.argv[1:]
K = np.array([[576, 0, 320], [0, 576, 240], [0, 0, 1.0]])
opengl_pose = np.array([[1, 0, 0, 0], [0, 1, 0, 0.12], [0, 0, 1, 0.4], [0, 0, 0, 1]])

if library == "zwrite":
    import zwrite as zw

    camera = zw.Camera.from_intrinsics(K, 640, 480, cam_to_world=opengl_pose, axes="opengl", pixel_origin="corner")
    depth = zw.load(model).render(camera).depth
elif library == "pyrender":
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    import pyrender
    import trimesh

    scene = pyrender.Scene()
    scene.add(pyrender.Mesh.from_trimesh(trimesh.load(model, process=False)))
    scene.add(pyrender.IntrinsicsCamera(576, 576, 320, 240, znear=0.05, zfar=100), pose=opengl_pose)
    flags = pyrender.RenderFlags.DEPTH_ONLY | pyrender.RenderFlags.SKIP_CULL_FACES
    depth = pyrender.OffscreenRenderer(640, 480).render(scene, flags)
else:
    import open3d as o3d

    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(o3d.t.io.read_triangle_mesh(model))
    rays = scene.create_rays_pinhole(K, np.linalg.inv(opengl_pose @ np.diag([1, -1, -1, 1])), 640, 480)
    depth = np.nan_to_num(scene.cast_rays(rays)["t_hit"].numpy(), posinf=0)

np.save(output, depth)
