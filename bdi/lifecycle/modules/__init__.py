"""The paper's nine modules, a file each."""
