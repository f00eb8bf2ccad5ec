import pytest

from hwgender_torch.cli.main import main


@pytest.fixture
def hwgender(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder; return its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def no_run_reports(monkeypatch):
    """Drawing each job's figures is most of a small sweep's time, and has its own tests."""
    monkeypatch.setattr("hwgender_torch.workflows.results.write_run_report", lambda *_: None)
