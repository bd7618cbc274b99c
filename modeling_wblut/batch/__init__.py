"""Jobs on many files: `inputs` finds them, `plan` names the outputs, `recipe` picks each grade, `run` does the work."""
