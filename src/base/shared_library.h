#pragma once

#include <initializer_list>
#include <string_view>

namespace tqlint {

/// A library that is loaded only by the runs that use it, so that the others start sooner. It is never
/// closed.
class SharedLibrary {
 public:
  /// Loads the first of `names` that it can. If there is none, throws an Error that says `missing`.
  SharedLibrary(std::initializer_list<const char*> names, std::string_view missing);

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
  const char* name_ = nullptr;
};

}  // namespace tqlint
