// libpython, reached through its stable ABI, so that any Python 3 on the machine will do.
#pragma once

#define Py_LIMITED_API 0x03080000
#include <Python.h>

#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "sonde/base/result.h"

// clang-format off
#define SONDE_PYTHON_FUNCTIONS(X) \
  X(Py_InitializeEx) X(Py_FinalizeEx) X(Py_IncRef) X(Py_DecRef) X(Py_CompileString) X(PyImport_ExecCodeModule) \
  X(PyErr_Occurred) X(PyErr_Fetch) X(PyErr_NormalizeException) X(PyErr_Clear) X(PyObject_GetAttrString) \
  X(PyObject_CallObject) X(PyObject_IsTrue) X(PyTuple_New) X(PyTuple_SetItem) X(PyTuple_GetItem) X(PyList_New) \
  X(PyList_Append) X(PyDict_New) X(PyDict_Copy) X(PyDict_SetItem) X(PyLong_FromLongLong) \
  X(PyLong_FromUnsignedLongLong) X(PyLong_AsLong) X(PyBool_FromLong) X(PyUnicode_DecodeUTF8) \
  X(PyUnicode_InternFromString) X(PyBytes_FromStringAndSize) X(PyByteArray_FromStringAndSize)
// clang-format on

namespace sonde::script {

class Interpreter;

// A reference that we own. Null after a failure, which leaves Python's error set.
class PyRef {
 public:
  PyRef() = default;
  PyRef(const Interpreter& python, PyObject* owned) : python_(&python), object_(owned) {}
  PyRef(const PyRef& other);
  PyRef(PyRef&& other) noexcept : python_(other.python_), object_(other.release()) {}
  PyRef& operator=(PyRef other) noexcept {
    std::swap(python_, other.python_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~PyRef();

  PyObject* get() const { return object_; }
  PyObject* release() {
    PyObject* const owned = object_;
    object_ = nullptr;
    return owned;
  }
  explicit operator bool() const { return object_; }

 private:
  const Interpreter* python_ = nullptr;
  PyObject* object_ = nullptr;
};

class Interpreter {
 public:
  static Result<std::unique_ptr<Interpreter>> start();
  // Flushes the script's output. Every PyRef must be gone. False where that failed.
  bool stop() const { return Py_FinalizeEx() == 0; }

#define SONDE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  SONDE_PYTHON_FUNCTIONS(SONDE_DECLARE)
#undef SONDE_DECLARE

  PyRef own(PyObject* object) const { return {*this, object}; }
  PyRef share(PyObject* object) const {
    Py_IncRef(object);
    return own(object);
  }
  PyRef integer(int64_t value) const { return own(PyLong_FromLongLong(value)); }
  PyRef natural(uint64_t value) const { return own(PyLong_FromUnsignedLongLong(value)); }
  PyRef truth(bool value) const { return own(PyBool_FromLong(value)); }
  PyRef key(const char* name) const { return own(PyUnicode_InternFromString(name)); }
  // Bytes that are not UTF-8 become \xNN.
  PyRef text(std::string_view value) const {
    return own(PyUnicode_DecodeUTF8(value.empty() ? "" : value.data(), std::ssize(value), "backslashreplace"));
  }
  PyRef bytes(std::string_view value) const { return own(PyBytes_FromStringAndSize(value.data(), std::ssize(value))); }
  PyRef list() const { return own(PyList_New(0)); }
  PyRef dict() const { return own(PyDict_New()); }
  PyRef copy(const PyRef& dict) const { return own(dict ? PyDict_Copy(dict.get()) : nullptr); }

  // These fail only for want of memory, which the next call into the script reports.
  void append(const PyRef& list, const PyRef& item) const {
    if (list && item) PyList_Append(list.get(), item.get());
  }
  void set(const PyRef& dict, const PyRef& name, const PyRef& value) const {
    if (dict && name && value) PyDict_SetItem(dict.get(), name.get(), value.get());
  }
  void set(const PyRef& dict, const char* name, const PyRef& value) const { set(dict, key(name), value); }

  // Takes the items.
  template <typename Items>
  PyRef tuple(Items&& items) const {
    PyRef all = own(PyTuple_New(std::ssize(items)));
    Py_ssize_t index = 0;
    for (PyRef& item : items) {
      if (!all || !item || PyTuple_SetItem(all.get(), index, item.release()) != 0) return {};
      ++index;
    }
    return all;
  }
  PyRef call(const PyRef& function, const PyRef& arguments) const {
    return own(function && arguments ? PyObject_CallObject(function.get(), arguments.get()) : nullptr);
  }
  template <typename... Arguments>
  PyRef call_method(const PyRef& object, const char* name, Arguments... arguments) const {
    if (!object) return {};
    return call(own(PyObject_GetAttrString(object.get(), name)),
                tuple(std::array<PyRef, sizeof...(Arguments)>{std::move(arguments)...}));
  }
};

inline PyRef::PyRef(const PyRef& other) : python_(other.python_), object_(other.object_) {
  if (object_) python_->Py_IncRef(object_);
}

inline PyRef::~PyRef() {
  if (object_) python_->Py_DecRef(object_);
}

}  // namespace sonde::script
