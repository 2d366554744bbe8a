from cams_core.streams.rows import Rows as Rows
from cams_core.streams.rows import code_rows as code_rows
