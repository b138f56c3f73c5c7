import pytest

from oxide_tui.base.litter import has_litter_name, is_litter_folder
from oxide_tui.secrets import secret_patterns


@pytest.mark.parametrize(
    "path",
    [".env", "api/.env.local", "web/.npmrc", ".my.cnf", "home/.kube/config", ".config/gh/hosts.yml", "A.PEM"],
)
def test_a_file_of_credentials_is_secret_in_any_folder(path):
    assert secret_patterns.has_secret_name(path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        ".ssh/id_work.pub",
        ".claude/rules/db.md",
        ".docker/Dockerfile",
        "config",
        ".env.d/a.py",
    ],
)
def test_a_projects_own_file_is_not_secret(path):
    assert not secret_patterns.has_secret_name(path)


def test_variables_are_told_apart_by_name():
    tokens = {"GH_TOKEN", "GITHUB_TOKEN", "NPM_TOKEN", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN"}
    passwords = {"PGPASSWORD", "DB_PASS", "SECRET_KEY", "JWT_SECRET"}
    plain = {"PWD", "OLDPWD", "PATH", "MAX_TOKENS", "TOKENIZERS_PARALLELISM", "SSH_ASKPASS", "COMPAT"}
    names = tokens | passwords | plain
    assert secret_patterns.secret_variables(names) == tokens
    assert set(filter(secret_patterns.names_a_secret, names)) == tokens | passwords


def test_litter_is_known_by_name_or_by_a_marker_file(tmp_path):
    for name in "target", "src", ".cache":
        (tmp_path / name).mkdir()
    (tmp_path / "target/CACHEDIR.TAG").touch()
    assert has_litter_name("web/.next") and has_litter_name("a/b.pyc") and not has_litter_name("next")
    assert is_litter_folder(f"{tmp_path}/target") and not is_litter_folder(f"{tmp_path}/src", ignored=True)
    assert is_litter_folder(f"{tmp_path}/.cache", ignored=True) and not is_litter_folder(f"{tmp_path}/.cache")
