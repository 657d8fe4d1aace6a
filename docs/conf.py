"""Settings for Sphinx, which builds these pages and the docstrings into a site."""

from importlib.metadata import version as installed_version

project = "ckcca"
release = installed_version("ckcca")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

# The pages link to each other's headings, as they do on a code host.
myst_heading_anchors = 4
myst_enable_extensions = ["colon_fence"]

templates_path = ["templates"]
exclude_patterns = ["templates"]
# The docstrings give each type in words, and write `name` for code.
autodoc_typehints = "none"
default_role = "literal"
# scikit-learn adds these methods, and their docstrings link into its own site.
_ADDED = ("fit", "transform", "score")
autodoc_default_options = {"exclude-members": ", ".join(f"set_{name}_request" for name in _ADDED)}
# Methods are described on their class's page, so numpydoc need not list them as well.
numpydoc_show_class_members = False

html_theme = "furo"
html_title = "ckcca"
html_show_copyright = False
html_show_sourcelink = False
html_static_path = ["static"]
html_css_files = ["site.css"]
