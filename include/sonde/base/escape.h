// Names in a recording are chosen by the programs recorded. These keep them plain text wherever they are shown.
#pragma once

#include <string>
#include <string_view>

namespace sonde {

// Control characters (C0, DEL, C1) and bytes that are not UTF-8 become \xNN, \n or \t.
std::string printable(std::string_view text);
// A quoted JSON string, safe inside an HTML <script> too. Bytes that are not UTF-8 become the text \xNN.
std::string json_string(std::string_view text);
// Printable text for an HTML or XML element or quoted attribute.
std::string html_text(std::string_view text);
// A printable RFC 4180 field. A leading =, +, - or @ gets an apostrophe, so spreadsheets see no formula.
std::string csv_field(std::string_view text);

}  // namespace sonde
