cores: all
scheduler: greedy
rerun-incomplete: true
# File names carry the hashes of settings and code, so no other trigger is needed.
rerun-triggers: mtime
# The workflow takes its own lock, which a killed run cannot leave behind.
nolock: true
quiet: [host, reason]
