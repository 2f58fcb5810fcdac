#include "base/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace tqlint {

SharedLibrary::SharedLibrary(std::initializer_list<std::string> names, std::string_view missing) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW);
    if (handle_ != nullptr) {
      name_ = name;
      return;
    }
  }
  fail("{}", missing);
}

void* SharedLibrary::address_of(const char* symbol) const {
  return dlsym(handle_, symbol);
}

void* SharedLibrary::required(const char* symbol) const {
  void* address = address_of(symbol);
  if (address == nullptr) {
    fail("the installed {} has no function {}; install a later version", name_, symbol);
  }
  return address;
}

}  // namespace tqlint
