"""Op packs: a user's ops, compiled against an installed Eagerly."""
