"""Page features as a step of a scikit-learn Pipeline."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hwgender_torch.config import Config
from hwgender_torch.data.preprocess import Preprocessor, build_preprocessor
from hwgender_torch.engine.describe import describe_files
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.engine.provenance import provenance
from hwgender_torch.engine.sources import as_sources
from hwgender_torch.errors import InputError
from hwgender_torch.features import build_descriptor
from hwgender_torch.features.base import Descriptor
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.specs import as_spec, with_setting
from hwgender_torch.status import OK
from hwgender_torch.storage.cache import FeatureCache
from hwgender_torch.storage.records import by_file

_NESTED = ("features", "preprocess")


class PageFeatures(TransformerMixin, BaseEstimator):
    """A row of features for each page: a one-page file, a Pillow image or a 2-D uint8 array.

    `features` and `preprocess` are each a name, a spec such as {"name": "lbp", "radius": 2}, or
    an instance. A grid can vary their settings as `features__radius`. With `cache_dir`, a search
    computes each file once for each setting. Nothing is learned, so nothing can leak.

    For example, `make_pipeline(PageFeatures("lbp"), SVM()).fit(paths, labels)`.
    """

    def __init__(
        self,
        features: str | Spec | Descriptor = "mlbp",
        preprocess: str | Spec | Preprocessor = "auto",
        device: str = "auto",
        cache_dir: str | PathLike[str] | None = None,
    ) -> None:
        self.features = features
        self.preprocess = preprocess
        self.device = device
        self.cache_dir = cache_dir

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep=False)
        for group in _NESTED if deep else ():
            given = as_spec(group, params[group])
            spec = given if isinstance(given, dict) else getattr(given, "spec", {})
            params |= {f"{group}__{key}": value for key, value in spec.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if key.split("__")[0] in _NESTED}
        for name, value in sorted(nested.items()):  # A group comes before its settings.
            group, *path = name.split("__")
            setattr(self, group, with_setting(getattr(self, group), path, value, group))
        return super().set_params(**params)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.descriptor_ = build_descriptor(self.features)
        self.preprocessor_ = build_preprocessor(self.preprocess)
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        check_is_fitted(self)
        if isinstance(X, str | PathLike):
            raise InputError(f"X must be a sequence of pages; for one file, pass [{str(X)!r}]")
        items = _as_items(X)
        sources = as_sources(items)
        if len(sources) != len(items):
            raise InputError("X must name single files, not folders or archives: a row is a page")
        origin = provenance(self.preprocessor_, self.descriptor_)
        folder = self.cache_dir
        cache = FeatureCache(folder, origin, Config.cache_gigabytes) if folder else None
        device = resolve_device(self.device)
        records = describe_files(sources, self.preprocessor_, self.descriptor_, device, cache=cache)
        features = np.empty((len(items), origin["size"]), origin["dtype"])
        faults = []
        for index, (first, *more) in enumerate(by_file(records)):
            if first.status == OK and not more:
                features[index] = first.features
                continue
            name = items[index] if isinstance(items[index], str | PathLike) else first.path
            faults.append(f"{name}: {'has several pages' if more else first.status}")
        if faults:
            raise InputError(f"{len(faults)} pages cannot be described: {'; '.join(faults[:20])}")
        return features

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.descriptor_.feature_names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _as_items(X: Any) -> list[Any]:
    """A table of one column, as ColumnTransformer passes, holds paths too."""
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
        return list(np.asarray(X)[:, 0])
    return list(X)
