import numpy as np
import pytest
import trimesh
from PIL import Image

from graspgym.assets.mesh_files import read_mesh
from graspgym.core.errors import InputError

RED, BLUE = (255, 0, 0), (0, 0, 255)
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
TEXTURED = "mtllib my part.mtl\nv 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nvt .5 .5\nusemtl a\nf 1/1 3/1 2/1\nf 1/1 2/1 4/1\n"
EXPORTS = {
    "a.obj": {"file_type": "obj"},
    "a.stl": {"file_type": "stl"},
    "ascii.stl": {"file_type": "stl_ascii"},
    "a.ply": {"file_type": "ply"},
    "ascii.ply": {"file_type": "ply", "encoding": "ascii"},
    "a.glb": {"file_type": "glb"},
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRASPGYM_CACHE", str(tmp_path / "cache"))


def exported(name, mesh=None):
    content = (mesh or trimesh.creation.icosphere(2).apply_translation((5, 6, 7))).export(**EXPORTS[name])
    return content.encode() if isinstance(content, str) else content


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_mesh(folder / name)


def paint(path, color):
    Image.new("RGB", (4, 4), color).save(path, "PNG")


def surface_colors(mesh):
    return set(map(tuple, mesh.sample(200, np.random.default_rng(0)).colors.tolist()))


@pytest.mark.parametrize("name", EXPORTS)
def test_each_format_gives_the_shape_in_its_own_frame(tmp_path, name):
    mesh = read(tmp_path, f"Größe 1 {name.upper()}", exported(name))
    assert len(mesh.faces) == 320 and not mesh.has_color
    np.testing.assert_allclose(mesh.bounds, [[4, 5, 6], [6, 7, 8]], atol=1e-5)


@pytest.mark.parametrize("name", ["a.obj", "ascii.stl", "ascii.ply"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n", b"\n\n"),
        lambda text: text.replace(b"\n", b"\n  "),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.rstrip(),
    ],
)
def test_text_as_editors_save_it(tmp_path, name, resave):
    assert read(tmp_path, name, resave(exported(name))).digest == read(tmp_path, name, exported(name)).digest


def test_relative_indices_count_from_their_own_line(tmp_path):
    relative = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\nv 0 0 5\nv 1 0 5\nv 0 1 5\nf -3 -2 -1\n"
    mesh = read(tmp_path, "a.obj", relative)
    assert sorted(mesh.vertices[mesh.faces][:, 0, 2]) == [0, 5]


def test_binary_stl_that_starts_with_solid_and_has_trailing_bytes(tmp_path):
    assert len(read(tmp_path, "a.stl", b"solid " + exported("a.stl")[6:] + b"\n").faces) == 320


def test_the_cache_follows_materials_and_textures(tmp_path):
    (tmp_path / "my part.mtl").write_text("newmtl a\nmap_Kd -s 1 1 1 C:\\Users\\me\\Skin.PNG\n")
    paint(tmp_path / "skin.png", RED)
    assert surface_colors(read(tmp_path, "a.obj", TEXTURED)) == {RED}
    paint(tmp_path / "skin.png", BLUE)
    assert surface_colors(read_mesh(tmp_path / "a.obj")) == {BLUE}
    (tmp_path / "my part.mtl").write_text("newmtl a\nKd 0 1 0\n")
    assert surface_colors(read_mesh(tmp_path / "a.obj")) == {(0, 255, 0)}


def test_parts_keep_their_own_textures_and_colours(tmp_path):
    paint(tmp_path / "r.png", RED)
    paint(tmp_path / "b.png", BLUE)
    (tmp_path / "my part.mtl").write_text("newmtl a\nmap_Kd r.png\nnewmtl b\nmap_Kd b.png\nnewmtl c\nKd 0 1 0\n")
    mesh = read(tmp_path, "a.obj", TEXTURED + "usemtl b\nf 1/1 4/1 3/1\nusemtl c\nf 2/1 3/1 4/1\n")
    assert surface_colors(mesh) == {RED, BLUE, (0, 255, 0)}


def test_glb_nodes_are_placed_and_keep_their_paint(tmp_path):
    textured, coloured = trimesh.creation.box(), trimesh.creation.box()
    textured.visual = trimesh.visual.TextureVisuals(np.full((8, 2), 0.5), image=Image.new("RGB", (4, 4), RED))
    coloured.visual.vertex_colors = BLUE
    scene = trimesh.Scene(textured)
    scene.add_geometry(coloured, transform=trimesh.transformations.translation_matrix((3, 0, 0)))
    mesh = read(tmp_path, "a.glb", scene.export(file_type="glb"))
    assert surface_colors(mesh) == {RED, BLUE} and mesh.bounds[1, 0] == 3.5


def test_an_untextured_obj_does_without_its_material_file(tmp_path, caplog):
    assert not read(tmp_path, "a.obj", "mtllib gone.mtl\nusemtl a\n" + TETRAHEDRON).has_color
    assert "gone.mtl" in caplog.text


def test_missing_or_damaged_companions_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.obj names the material file 'my part\.mtl'"):
        read(tmp_path, "a.obj", TEXTURED)
    (tmp_path / "my part.mtl").write_text("newmtl a\nmap_Kd skin.png\n")
    with pytest.raises(InputError, match=r"texture 'skin\.png', which is missing"):
        read_mesh(tmp_path / "a.obj")
    (tmp_path / "skin.png").write_bytes(b"\x89PNG")
    with pytest.raises(InputError, match=r"a\.obj: the texture 'skin\.png' is truncated"):
        read_mesh(tmp_path / "a.obj")


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("share", [0.01, 0.3, 0.71, 0.97])
def test_truncated_files_are_refused(tmp_path, name, share):
    content = exported(name)
    with pytest.raises(InputError, match=rf"{name}.*truncated"):
        read(tmp_path, name, content[: int(len(content) * share)].rstrip())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", b"", "empty"),
        ("a.obj", "v 0 0 0\nv 1 1 1\nv 1 0 0\n", "points but no faces"),
        ("a.ply", trimesh.PointCloud(np.eye(3)).export(file_type="ply"), "points but no faces"),
        ("a.obj", TETRAHEDRON.replace("0 0 3", "0 nan 3"), "finite"),
        ("a.obj", TETRAHEDRON + "f 1 2 9\n", "damaged"),
        ("a.fbx", "anything", "not a mesh file"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex 3\nelement face 9000000\nend_header\n", "limit is 2,500,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files_name_themselves_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.stl").open("wb") as sparse:
        sparse.truncate(5_000_000_000)
    with pytest.raises(InputError, match="limit is 800 MB"):
        read_mesh(tmp_path / "a.stl")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXPORTS)
def test_fuzzed_files_load_or_get_a_message(tmp_path, name, rng):
    clean, refused = np.frombuffer(exported(name, trimesh.creation.box()), np.uint8), 0
    for _ in range(60):
        content = clean.copy()
        content[rng.integers(len(content), size=3)] = rng.choice(list(b"-9 \n\xff\0e/"), 3)
        try:
            mesh = read(tmp_path, name, content.tobytes())
        except InputError as error:
            assert name in str(error)
            refused += 1
        else:
            assert np.isfinite(mesh.vertices[mesh.faces]).all()
    assert refused or name == "a.stl"  # Nearly any bytes are a valid binary STL.
