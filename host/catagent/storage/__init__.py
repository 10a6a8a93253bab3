"""Everything that outlives a process: the database and the keyring."""
