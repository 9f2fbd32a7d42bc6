"""Embed a Parquet file's `code` with sentence-transformers, and print the seconds it took."""

import argparse
import time

import numpy as np
import pyarrow.parquet as pq
from sentence_transformers import SentenceTransformer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder")
    parser.add_argument("programs")
    parser.add_argument("vectors", help="the .npy file to write")
    parser.add_argument("--bfloat16", action="store_true")
    arguments = parser.parse_args()

    model, options = SentenceTransformer(arguments.encoder), {}
    if arguments.bfloat16:
        model.bfloat16()
        options = {"batch_size": 512} if model.device.type == "cuda" else {}
    programs = pq.read_table(arguments.programs)["code"].to_pylist()
    model.encode(["pass"])  # pers also runs one program while it loads
    started = time.perf_counter()
    vectors = model.encode(programs, **options)
    print(time.perf_counter() - started)
    np.save(arguments.vectors, vectors)
