"""Installs models/ as nephrokit.shipped beside the discovered packages, which TOML cannot say."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("src"), "nephrokit.shipped"],
    package_dir={"nephrokit": "src/nephrokit", "nephrokit.shipped": "models"},
)
