/* Parses POSIX and NFSv4 ACLs, and compares the readers of two files. */
#include "readers.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

/* Stands for any user or group that no ACL names. The kernel gives it to none. */
static const uint32_t UNNAMED = UINT32_MAX;

static struct cryo_facl not_understood(const struct stat *status, const uint8_t *bytes, size_t size)
{
    uint64_t hash = cryo_hash(CRYO_HASH_START, bytes, size);

    hash = cryo_hash(hash, &status->st_uid, sizeof status->st_uid);
    hash = cryo_hash(hash, &status->st_gid, sizeof status->st_gid);
    hash = cryo_hash(hash, &status->st_mode, sizeof status->st_mode);
    return (struct cryo_facl){.hash = hash | 1};
}

struct cryo_facl cryo_acl_from_posix(const struct stat *status, const uint8_t *bytes, size_t size)
{
    const unsigned needed = S_ISDIR(status->st_mode) ? ACL_EXECUTE : ACL_READ;
    /* With an ACL, the group's bits are its mask. */
    const bool mask_allows = (status->st_mode >> 3 & needed) != 0;
    struct cryo_facl acl = {.is_known = true,
                            .owner = status->st_uid,
                            .allows_others = (status->st_mode & needed) != 0,
                            .count = 1,
                            .entries = {{status->st_gid, true, mask_allows}}};
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entry;

    if (size == 0 || !(status->st_mode & S_IRWXG)) /* Linux skips an ACL whose mask is empty */
        return acl;
    if (size % sizeof entry != sizeof header)
        return not_understood(status, bytes, size);
    memcpy(&header, bytes, sizeof header);
    if (le32toh(header.a_version) != POSIX_ACL_XATTR_VERSION)
        return not_understood(status, bytes, size);
    for (size_t at = sizeof header; at < size; at += sizeof entry) {
        memcpy(&entry, bytes + at, sizeof entry);

        const unsigned tag = le16toh(entry.e_tag);
        const bool is_allowed = mask_allows && (le16toh(entry.e_perm) & needed);
        if (tag == ACL_GROUP_OBJ)
            acl.entries[0].is_allowed = is_allowed;
        if (tag != ACL_USER && tag != ACL_GROUP)
            continue;
        if (acl.count == CRYO_COUNT(acl.entries))
            return not_understood(status, bytes, size);
        acl.entries[acl.count++] =
            (struct cryo_acl_entry){le32toh(entry.e_id), tag == ACL_GROUP, is_allowed};
    }
    return acl;
}

static bool is_mode_class(const uint8_t *name, size_t length)
{
    static const char *const classes[] = {"OWNER@", "GROUP@", "EVERYONE@"};

    for (size_t i = 0; i < CRYO_COUNT(classes); i++)
        if (length == strlen(classes[i]) && memcmp(name, classes[i], length) == 0)
            return true;
    return false;
}

/* XDR: a count, then each entry's type, flags, rights, name length and padded name. */
struct cryo_facl cryo_acl_from_nfs4(const struct stat *status, const uint8_t *bytes, size_t size)
{
    uint32_t words[4];
    size_t at = sizeof *words;

    while (at + sizeof words <= size) {
        memcpy(words, bytes + at, sizeof words);
        at += sizeof words;

        const size_t length = be32toh(words[3]);
        if (length > size - at || !is_mode_class(bytes + at, length))
            return not_understood(status, bytes, size);
        at += cryo_round_up(length, sizeof *words);
    }
    return at == size ? cryo_acl_from_posix(status, NULL, 0) : not_understood(status, bytes, size);
}

static bool is_open(const struct cryo_facl *acl)
{
    for (size_t i = 0; i < acl->count; i++)
        if (!acl->entries[i].is_allowed)
            return false;
    return acl->is_known && acl->allows_others;
}

bool cryo_readers_add_directory(struct cryo_readers *readers, const struct cryo_facl *directory)
{
    if (is_open(directory))
        return true;
    if (readers->count == CRYO_COUNT(readers->directories))
        return false;
    readers->directories[readers->count++] = *directory;
    return true;
}

/* The kernel's check, for a user who is in two groups. */
static bool allows(const struct cryo_facl *acl, uid_t user, gid_t first, gid_t second)
{
    bool is_in_group = false;
    bool group_allows = false;

    if (user == acl->owner)
        return true;
    for (const struct cryo_acl_entry *entry = acl->entries; entry < acl->entries + acl->count;
         entry++) {
        if (!entry->is_group && entry->id == user)
            return entry->is_allowed;
        if (entry->is_group && (entry->id == first || entry->id == second)) {
            is_in_group = true;
            group_allows |= entry->is_allowed;
        }
    }
    return is_in_group ? group_allows : acl->allows_others;
}

static gid_t group_at(const struct cryo_facl *acl, size_t index)
{
    return index < acl->count && acl->entries[index].is_group ? acl->entries[index].id : UNNAMED;
}

/*
 * Whether source allows user whenever destination does. Two groups are enough to try: one that
 * destination allows, and one that source refuses.
 */
static bool implies(const struct cryo_facl *destination, const struct cryo_facl *source, uid_t user)
{
    if (source->hash && source->hash == destination->hash)
        return true;
    for (size_t i = 0; i <= destination->count; i++) {
        for (size_t j = 0; j <= source->count; j++) {
            const gid_t first = group_at(destination, i);
            const gid_t second = group_at(source, j);

            if ((!destination->is_known || allows(destination, user, first, second)) &&
                !(source->is_known && allows(source, user, first, second)))
                return false;
        }
    }
    return true;
}

/* A reader must pass the file's ACL and each directory's, so any one of them is enough proof. */
static bool holds_for(const struct cryo_readers *destination, const struct cryo_facl *source,
                      uid_t user)
{
    for (size_t i = 0; !destination->has_other_links && i < destination->count; i++)
        if (implies(&destination->directories[i], source, user))
            return true;
    return implies(&destination->file, source, user);
}

static bool holds_for_users_of(const struct cryo_facl *named,
                               const struct cryo_readers *destination,
                               const struct cryo_facl *source, uid_t exempt)
{
    for (size_t i = 0; named->is_known && i <= named->count; i++) {
        if (i < named->count && named->entries[i].is_group)
            continue;

        const uid_t user = i < named->count ? named->entries[i].id : named->owner;
        if (user != 0 && user != exempt && !holds_for(destination, source, user))
            return false;
    }
    return true;
}

static bool allows_all_readers(const struct cryo_facl *source,
                               const struct cryo_readers *destination, uid_t exempt)
{
    for (size_t i = 0; i < destination->count; i++)
        if (!holds_for_users_of(&destination->directories[i], destination, source, exempt))
            return false;
    return holds_for(destination, source, UNNAMED) &&
           holds_for_users_of(&destination->file, destination, source, exempt) &&
           holds_for_users_of(source, destination, source, exempt);
}

bool cryo_may_quote(const struct cryo_readers *source, const struct cryo_readers *destination,
                    uid_t user)
{
    const struct cryo_facl unknown = {0};

    for (size_t i = 0; i < source->count; i++)
        if (!allows_all_readers(&source->directories[i], destination, user))
            return false;
    /*
     * People often open a finished job's directory to others, and rely on a file's own mode to keep
     * it private. So the destination's directories do not count here.
     */
    const struct cryo_readers alone = {.file = destination->file};
    return allows_all_readers(source->is_path_known ? &source->file : &unknown, &alone, user);
}
