"""NumPy's, SciPy's and MATLAB's files of named arrays."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import load_npz

from mcbound.errors import InputError, Location
from mcbound.spec.data.entries import Entries, from_array
from mcbound.spec.data.files import MAX_FILE
from mcbound.spec.document import Text, brief, suggest

MAX_UNPACKED = 4 * MAX_FILE
NOT_NUMBERS = {"char", "cell", "struct", "object", "function", "opaque", "unknown"}


def read_npz(data: bytes, variable: Text | None, location: Location) -> Entries:
    """Returns the entries of a SciPy sparse matrix, or of one of several NumPy arrays."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"the arrays take more than {MAX_UNPACKED >> 20} MB; save one, sparse", location)
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        if {"format", "data", "shape"} <= set(arrays):
            return from_array(load_npz(io.BytesIO(data)), location)
        numeric = {}
        for name in arrays:
            try:
                numeric[name] = arrays[name]
            except ValueError as error:
                # Labels saved from pandas are Python objects, which need not stop the matrix beside them.
                if "pickle" not in str(error) or name == variable or len(arrays) == 1:
                    raise
    return _choose(numeric, variable, location)


def read_mat(data: bytes, variable: Text | None, location: Location) -> Entries:
    """Returns the entries of one numeric array of a MATLAB file, whatever else the file holds."""
    from scipy.io import loadmat, matlab, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB 7.3 files are not read; use save(..., '-v7')", location)
    stream: Any = io.BytesIO(data)
    parts: Any = matlab.varmats_from_mat(stream) if matlab.matfile_version(stream)[0] == 1 else [("", stream)]
    arrays: dict[str, Any] = {}
    for _, part in parts:
        try:
            listed = whosmat(part)
        except TypeError:
            continue  # A string, a table or another of MATLAB's objects, which has no shape.
        for name, shape, kind in listed:
            if kind in NOT_NUMBERS or name.startswith("__"):
                continue
            wanted = name == variable if variable else len(shape) == 2 and shape[0] == shape[1]
            if wanted and kind != "sparse" and 8 * np.prod(shape, dtype=float) > MAX_UNPACKED:
                raise InputError(f"{brief(name)} takes more than {MAX_UNPACKED >> 20} MB; save it sparse", location)
            arrays[name] = loadmat(part, variable_names=[name])[name] if wanted else np.empty(0)
    return _choose(arrays, variable, location)


def _choose(arrays: Mapping[str, Any], variable: Text | None, location: Location) -> Entries:
    """The array that was named, or else the only square one of numbers."""
    if variable is not None:
        if variable not in arrays:
            message = f"{location.file} has no array of numbers {brief(variable)}; {suggest(variable, arrays)}"
            raise InputError(message, variable.location)
        return from_array(arrays[variable], location)
    square = [
        name
        for name, array in arrays.items()
        if array.ndim == 2 and array.shape[0] == array.shape[1] > 1 and array.dtype.kind in "biufc"
    ]
    if len(square) != 1:
        names = f" ({', '.join(map(brief, square or arrays))})" if arrays else ""
        remedy = "name one with `variable: NAME`" if square else "save one as a variable of its own, outside any struct"
        raise InputError(f"the file holds {len(square) or 'no'} square arrays{names}; {remedy}", location)
    entries = from_array(arrays[square[0]], location)
    note = f"Read {brief(square[0])}, the only square array in {location.file}."
    return entries.noting(note) if len(arrays) > 1 else entries
