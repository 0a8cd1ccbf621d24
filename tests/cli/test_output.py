def test_a_plans_text_cannot_drive_the_terminal(study, cli, edit):
    made = study('title = "a\\u001b[2Jb"')
    assert "a\N{REPLACEMENT CHARACTER}[2Jb" in cli("status", made.folder).out
    edit(made.paths.plan, '"equivalence"', '"a\\u001b[2Jb"')
    assert "a\N{REPLACEMENT CHARACTER}[2Jb" in cli("status", made.folder).err
