"""Time and peak memory for a 1000 x 1000 hole in a 4000 x 3000 photograph. Arguments: the methods to run."""

import sys
import time
import tracemalloc

import numpy as np
import skimage.data

import napari_priors as priors

if __name__ == "__main__":
    image = np.pad(skimage.data.coffee(), [(0, 3000 - 400), (0, 4000 - 600), (0, 0)], "symmetric")
    mask = np.pad(np.ones((1000, 1000), bool), [(1000, 1000), (1500, 1500)])
    for method in sys.argv[1:] or ["auto"]:
        priors.inpaint(image[950:1050, 1450:1550], mask[950:1050, 1450:1550], method)
        tracemalloc.start()
        start = time.perf_counter()
        priors.inpaint(image, mask, method)
        elapsed, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{method}: {elapsed:.1f} s, {peak / 1e6:.0f} MB, {peak / image.nbytes:.1f} times the 8-bit image")
