"""The Gabor descriptor in float64, from OpenCV's own kernels and filtering."""

import cv2
import numpy as np


def kernels(
    scales=4,
    orientations=6,
    kernel_size=39,
    aspect_ratio=1.0,
    envelope=1.0,
    frequency=0.25,
    scale_step=2**0.5,
):
    """Real and imaginary kernels. OpenCV's x is the column, and its kernels come out flipped."""
    for scale, angle in np.ndindex(scales, orientations):
        wavelength = scale_step**scale / frequency
        sigma, theta = envelope * wavelength, np.pi / 2 - np.pi * angle / orientations
        yield [
            cv2.getGaborKernel((kernel_size,) * 2, sigma, theta, wavelength, aspect_ratio, phase)
            * (aspect_ratio / (2 * np.pi * sigma**2))
            for phase in (0, np.pi / 2)
        ]


def responses(page, **bank):
    ink = (255 - page) / 255
    for pair in kernels(**bank):
        real, imaginary = (cv2.filter2D(ink, -1, k, borderType=cv2.BORDER_CONSTANT) for k in pair)
        yield real + 1j * imaginary


def statistics(page, **bank):
    """The means, then the variances."""
    return np.array([(abs(r).mean(), abs(r).var()) for r in responses(page, **bank)]).T.ravel()
