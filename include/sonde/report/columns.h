// The columns of a table in perf's layout: their headings, their widths, and each row's text in them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sonde/report/table.h"

namespace sonde::report {

class Columns {
 public:
  struct Column {
    profile::Field field;
    std::string heading;
    size_t width;
    size_t key_index = 0;
    bool is_figure() const { return std::holds_alternative<profile::Figure>(field); }
  };

  // Both must outlive this.
  Columns(const profile::Histogram& histogram, const ReportStyle& style);

  const std::vector<Column>& all() const { return columns_; }
  std::string_view gap() const { return style_.separator.empty() ? std::string_view("  ") : style_.separator; }
  std::string padded_heading(const Column& column) const;
  // A figure is padded. A key's cell is not.
  void append(const profile::Row& row, const Column& column, std::string& out) const;

 private:
  void append_key(const profile::Row& row, size_t key_index, std::string& out) const;
  void append_figure(const profile::Row& row, const Column& column, std::string& out) const;
  void widen();

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  std::vector<Column> columns_;
};

}  // namespace sonde::report
