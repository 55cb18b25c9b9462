"""TAP for the tests in Python. Their folders link to this file."""

import os
import sys
import traceback


class Skip(Exception):
    pass


def cases_in(module):
    """Its functions whose names begin with test_, given its globals()."""
    return [case for name, case in module.items() if name.startswith("test_")]


class Report:
    def __init__(self):
        self.results = []

    def check(self, passed, description):
        self.results.append(passed)
        print(f"{'ok' if passed else 'not ok'} {len(self.results)} - {description}")

    def skip(self, description, reason):
        if "LATCH_TEST_NO_SKIP" not in os.environ:
            self.check(True, f"{description} # SKIP {reason}")
        else:
            self.check(False, f"{description}: must not skip: {reason}")

    def run(self, case, *arguments):
        """A case fails by raising."""
        try:
            case(*arguments)
            self.check(True, case.__name__)
        except Skip as reason:
            self.skip(case.__name__, reason)
        except Exception:
            traceback.print_exc()
            self.check(False, case.__name__)

    def finish(self):
        print(f"1..{len(self.results)}")
        sys.exit(not all(self.results))
