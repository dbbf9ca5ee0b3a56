"""The daemon: spamd, milter and HTTP front ends over one filter."""
