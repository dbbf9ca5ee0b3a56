"""Goes once its callers use `scans` and `fitting`."""

from bayesift.live.scans import stored_extract as stored_extract
