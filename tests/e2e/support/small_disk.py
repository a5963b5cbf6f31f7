"""A real file system that is soon full."""

import subprocess

from driver import HANG_SECONDS


def on_small_disk(reprise, size, *arguments, before="true"):
    """Runs `reprise` with a tmpfs of that size at small/, after the shell command `before`.

    What the tmpfs holds in the end is then in the ordinary folder small/.
    """
    script = f"""mkdir -p small && mount -t tmpfs -o size={size} tmpfs small || exit 99
        {before}
        "$@"; status=$?
        cp -a small left && umount small && cp -a left/. small && rm -r left && exit $status"""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", reprise.binary]
    return subprocess.run(
        [*command, *map(str, arguments)],
        cwd=reprise.folder,
        env=reprise.env,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )
