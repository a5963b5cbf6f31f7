"""The cheapest scenario with a verifier, for tests of agents."""

INSTRUCTION = "Write 42 into /root/answer."
SOLUTION = "echo 42 > /root/answer"


def tiny_scenario(folder):
    task = folder / "tiny"
    (task / "tests").mkdir(parents=True)
    (task / "instruction.md").write_text(INSTRUCTION)
    (task / "task.toml").write_text('[environment]\ndocker_image = "reprise/base"\n')
    (task / "tests" / "test.sh").write_text(
        "#!/bin/bash\nread -r answer </root/answer\n"
        '[ "$answer" != 42 ]; echo $? >/logs/verifier/reward.txt\n'
    )
    return task
