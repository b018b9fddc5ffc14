"""Jason's internal actions that bdi doesn't have. Each is refused at load, with its reason."""

LEFT_OUT = {
    ".get_src_info": "terms don't carry their place in a file; a failure plan gets code_src and code_line",
    ".print_unifier": "a compiled plan has no table of its variables; print those that you need",
    ".save_agent": "plans can't write files, unless the host gives them an action for it",
}
