# Abseil's base64, linked statically like the rest of it. Each part stands before those that it needs.
sonde_library(html USES base LINKS -l:libabsl_strings.a -l:libabsl_strings_internal.a -l:libabsl_int128.a
                                   -l:libabsl_throw_delegate.a -l:libabsl_raw_logging_internal.a)
sonde_embed(sonde_html location_js location.js)
