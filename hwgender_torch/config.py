"""The settings of one job, as plain data. Defaults for the command line are in conf/."""

from dataclasses import dataclass, field

from hwgender_torch.rules import Spec

DEFAULT_TARGET = "gender"


@dataclass
class DataConfig:
    root: str | None = None
    labels: str | None = None
    # None is DEFAULT_TARGET or, in evaluate, the model's own.
    target: str | None = None
    skip_broken: bool = False


@dataclass
class Config:
    output_dir: str
    data: DataConfig = field(default_factory=DataConfig)
    features: Spec = field(default_factory=lambda: {"name": "mlbp"})
    classifier: Spec = field(default_factory=lambda: {"name": "svm"})
    preprocess: Spec = field(default_factory=lambda: {"name": "auto"})
    protocol: Spec = field(default_factory=lambda: {"name": "auto"})
    model: str | None = None
    device: str = "auto"
    seed: int = 0
    cache_dir: str | None = None
    cache_gigabytes: float = 10.0
    overwrite: bool = False
    shard: int = 0
    shards: int = 1
