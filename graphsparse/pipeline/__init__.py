"""Private: what the command line does. Its interface is the commands, the configs and the files."""
