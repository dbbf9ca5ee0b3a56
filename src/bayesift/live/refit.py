"""Goes once its callers use `scans` and `fitting`."""

from bayesift.live.fitting import Progress as Progress
from bayesift.live.scans import stored_extract as stored_extract
