"""From a config file, as people type it, to a checked study."""

from ckcca.config.loading import load_study
from ckcca.config.reading import ConfigError
from ckcca.config.study import Study

__all__ = ["ConfigError", "Study", "load_study"]
