"""Jason's internal actions that bdi doesn't have. Each is refused at load, with its reason."""

_NO_FILES = "plans have no access to files, unless the host gives them an action for it"

LEFT_OUT = {
    ".get_src_info": "terms don't carry their place in a file; a failure plan gets code_src and code_line",
    ".list_files": _NO_FILES,
    ".print_unifier": "a compiled plan has no table of its variables; print those that you need",
    ".save_agent": _NO_FILES,
}
