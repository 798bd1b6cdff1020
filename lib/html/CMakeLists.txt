# Abseil's base64, linked statically like the rest of it.
sonde_library(html USES base LINKS -l:libabsl_strings.a -l:libabsl_strings_internal.a -l:libabsl_raw_logging_internal.a)
