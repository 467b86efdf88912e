import multiprocessing

import numpy as np
import pytest

import tensorfill
from tensorfill.core.atomic import write_atomically
from tests.support.tensors import dense_train, random_train, sample

WALKS = np.cumsum(np.random.default_rng(0).standard_normal((94, 30)), 0) * np.resize([1e-3, 1, 1e3], 30)
EVERY_CELL = np.argwhere(np.ones(WALKS.shape))


@pytest.fixture(scope="module")
def model():
    return tensorfill.fit(*sample(WALKS, 0.7), fold={0: [8, 12]}, rank=2, tt_rank=2, max_iterations=30)


def test_a_loaded_model_answers_as_the_saved_one(model, tmp_path):
    assert model.report.corrected_axes
    model.save(tmp_path / "model")
    loaded = tensorfill.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.query(EVERY_CELL, 0.8), model.query(EVERY_CELL, 0.8))
    assert (loaded.report, loaded.parameters) == (model.report, model.parameters)


def test_numpy_alone_multiplies_out_the_factors_file(model, tmp_path):
    model.save_factors(tmp_path / "factors.npz")
    with np.load(tmp_path / "factors.npz") as file:
        assert set(file) == {"format_version", "U", "S", "core_0", "core_1", "axis_order", "fold"}
        assert file["fold"].tolist() == [[0, 8], [0, 12], [1, 30]]
        tensor = dense_train([(file["U"] * file["S"])[None], file["core_0"], file["core_1"]])
        table = tensor.transpose(np.argsort(file["axis_order"])).reshape(96, 30)[:94]
    np.testing.assert_allclose(table.ravel(), model.predict(EVERY_CELL, denoise=True), atol=1e-8)


def test_other_files_are_refused_with_the_cause(model, tmp_path):
    path = tmp_path / "file.npz"
    model.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for write, cause in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "damaged"),
        (lambda: np.savez(path, **arrays | {"U": arrays["U"][:2]}), "do not fit together"),
        (lambda: np.savez(path, **arrays | {"format_version": 99}), "newer Tensorfill"),
        (lambda: np.savez(path, **arrays | {"report": np.array([{}])}), "not a model file"),
        (lambda: np.savez(path, x=1), "no format_version"),
        (lambda: model.save_factors(path), "factors file"),
    ]:
        write()
        with pytest.raises(tensorfill.InputError, match=cause):
            tensorfill.load(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(TypeError), write_atomically(path) as file:
        file.writelines([b"new", None])
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("file", b"old")]


def fit_large(_=None):
    return tensorfill.fit(*sample(random_train((60, 60, 60), [2, 2]), 0.5)).report.ranks


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit_after_its_parent_has():
    assert fit_large() == [2, 2]
    child = multiprocessing.get_context("fork").Process(target=fit_large)
    child.start()
    child.join(120)
    assert child.exitcode == 0
