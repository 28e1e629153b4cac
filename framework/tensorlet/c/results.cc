// SPDX-License-Identifier: Apache-2.0

// Statuses and lists of strings.

#include <new>
#include <utility>

#include "tensorlet/c/internal.h"

struct TL_Status {
  tl::Status status;
};

struct TL_StringList {
  std::vector<std::string> strings;
  std::vector<const char*> items = {};
};

// Made in advance, for when there is no memory to make it in.
static TL_Status out_of_memory{{tl::Code::kResourceExhausted, "Out of memory"}};

TL_Status* tl::c::Guard(StatusFunction body) noexcept {
  Status status = Catching(body);
  if (status.ok()) return nullptr;
  auto* error = new (std::nothrow) TL_Status{std::move(status)};
  return error ? error : &out_of_memory;
}

TL_Code TL_GetCode(const TL_Status* status) {
  return status == nullptr ? TL_OK
                           : static_cast<TL_Code>(status->status.code());
}

const char* TL_Message(const TL_Status* status) {
  return status == nullptr ? "" : status->status.message().c_str();
}

void TL_DeleteStatus(TL_Status* status) {
  if (status != &out_of_memory) delete status;
}

tl::Status tl::c::GiveStrings(std::vector<std::string> strings,
                              TL_StringList** list) {
  TL_REQUIRE(list != nullptr);
  TL_StringList made{std::move(strings)};
  for (const std::string& text : made.strings)
    made.items.push_back(text.c_str());
  *list = new TL_StringList(std::move(made));
  return Status();
}

TL_Status* TL_StringListItems(const TL_StringList* list,
                              const char* const** items, int* num_items) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(list && items && num_items);
    *items = list->items.data();
    *num_items = list->items.size();
    return tl::Status();
  });
}

void TL_DeleteStringList(TL_StringList* list) { delete list; }
