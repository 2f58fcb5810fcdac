#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tqlint {

/// A library that is loaded only by the runs that use it, so that the others start sooner. It is never
/// closed.
class SharedLibrary {
 public:
  /// Loads the first of `names` that it can. If there is none, throws an Error that says `missing`.
  SharedLibrary(std::initializer_list<std::string> names, std::string_view missing);

  /// Null if neither the library nor any that it needs has the symbol.
  void* address_of(const char* symbol) const;

  /// Throws Error if it is not there.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(required(name));
  }

 private:
  void* required(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

/// Declares a member that stands for a function of `library`, under the name and the type in its header.
#define TQLINT_IMPORT(library, name) decltype(&::name) name = (library).function<decltype(::name)>(#name)

}  // namespace tqlint
