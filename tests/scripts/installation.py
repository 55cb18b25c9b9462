"""The build, installed into an empty folder and used from there alone."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tap import Report
from under_test import BUILD, ROOT, skip_all_without

PATIENCE = 60  # seconds; only a failing test waits this long


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


class Installation:
    def __init__(self, folder):
        options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
        self.options = {option["name"]: option["value"] for option in options}
        self.folder, self.prefix = folder, folder / "prefix"
        self.libdir = self.prefix / self.options["libdir"]
        self.install()
        shutil.copytree(ROOT / "pipelines", folder, dirs_exist_ok=True)
        if Path(os.environ["GST_REGISTRY"]).exists():  # spares a scan of the system's plugins
            shutil.copy(os.environ["GST_REGISTRY"], folder / "registry.bin")
        self.environment = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": str(self.libdir),
            "PKG_CONFIG_PATH": str(self.libdir / "pkgconfig"),
            "GST_PLUGIN_PATH": str(self.libdir / "gstreamer-1.0"),
            "GI_TYPELIB_PATH": str(self.libdir / "girepository-1.0"),
            "GST_REGISTRY": str(folder / "registry.bin"),
            "G_DEBUG": "fatal-criticals",
            "LATCH_DEVICE": "cpu",
        }

    def install(self):
        """Stage the files and move them, which spares a second build with another --prefix."""
        self.stage = self.folder / "stage"
        output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", self.stage)
        (self.stage / self.options["prefix"].lstrip("/")).rename(self.prefix)
        for file in self.libdir.glob("pkgconfig/*.pc"):
            file.write_text(re.sub("(?m)^prefix=.*", f"prefix={self.prefix}", file.read_text()))

    def compile(self, name, *options, packages=("gstreamer-latch-1.0", "gstreamer-app-1.0")):
        flags = output_of("pkg-config", "--cflags", "--libs", *packages, env=self.environment)
        output_of("cc", *options, f"{name}.c", "-o", name, *shlex.split(flags), cwd=self.folder)

    def start(self, *command, **environment):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = self.environment | environment
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **pipes)

    def run(self, *command, **environment):
        with self.start(*command, **environment) as process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        return process.returncode, output.splitlines(), errors.splitlines()

    def lines(self, *command, **environment):
        status, output, errors = self.run(*command, **environment)
        assert status == 0 and not errors, (command, status, errors)
        return output

    def refuses(self, words, *command, **environment):
        status, output, errors = self.run(*command, **environment)
        assert status > 0 and not output and len(errors) == 1, (command, status, errors)
        assert words in errors[0], errors


def without_decoders_of(media_type):
    """An environment in which GStreamer finds no decoder for it."""
    listing = output_of("gst-inspect-1.0", "--types", "Decoder")
    names = re.findall(rf"^\w+: +(\w*{media_type}\w*):", listing, re.MULTILINE)
    return {"GST_PLUGIN_FEATURE_RANK": ",".join(f"{name}:NONE" for name in names)}


def run_cases(*cases, set_up=lambda installed: None):
    """Call each with what is installed, and print TAP. A case fails by raising."""
    skip_all_without("GStreamer", "introspection")
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        installed = Installation(Path(folder))
        set_up(installed)
        for case in cases:
            report.run(case, installed)
    report.finish()
