/** The order in which a proposal's hunks are listed and visited. */

import type { Hunk, Proposal } from "./protocol";

/** For how many milliseconds after rows have moved a click may have been meant for another row. */
const UNSETTLED = 1500;

export type SortKey = "risk" | "file";

interface Listing {
  /** The hunks' ids, as the person sees them. */
  shown: string[];
  /** The same ids in the newest order. */
  latest: string[];
  /** Whether the person sees a stride's hunks under their levels, and whether they could. */
  isGrouped: boolean;
  hasGroups: boolean;
  isHeld: boolean;
  movedAt: number;
}

/**
 * Evidence changes the ranks some time after a proposal appears. A proposal that the person has
 * begun to read keeps its order until they move on, so that no row slips from under them.
 */
export class Order {
  private listings = new Map<string, Listing>();

  /** Takes in every proposal that there is, and forgets the others. */
  update(all: { root: string; proposals: Proposal[] }[], by: SortKey): void {
    const listings = new Map<string, Listing>();
    for (const { root, proposals } of all) {
      for (const proposal of proposals) {
        const hunks = proposal.files.flatMap((file) => file.hunks);
        if (by === "risk") hunks.sort(byRisk(proposal));
        const latest = hunks.map(({ id }) => id);
        const hasGroups = by === "risk" && hunks.some(({ group }) => group);
        const fresh = {
          shown: latest,
          latest,
          isGrouped: hasGroups,
          hasGroups,
          isHeld: false,
          movedAt: -Infinity,
        };
        const listing = this.listings.get(keyOf(root, proposal)) ?? fresh;
        listing.latest = latest;
        listing.hasGroups = hasGroups;
        if (!listing.isHeld) this.adopt(listing);
        listings.set(keyOf(root, proposal), listing);
      }
    }
    this.listings = listings;
  }

  /** Sorts things of one proposal by their hunks. */
  sorted<T extends { hunk: { id: string } }>(root: string, proposal: Proposal, things: T[]): T[] {
    const shown = this.listings.get(keyOf(root, proposal))?.shown ?? [];
    const indexes = new Map(shown.map((id, index) => [id, index]));
    const indexOf = ({ hunk }: T): number => indexes.get(hunk.id) ?? shown.length;
    return things.toSorted((a, b) => indexOf(a) - indexOf(b));
  }

  /** Keeps a proposal's order as it is, until `release`. */
  hold(root: string, proposal: Proposal): void {
    const listing = this.listings.get(keyOf(root, proposal));
    if (listing) listing.isHeld = true;
  }

  /** Whether a newer order waits for `release`. */
  isBehind(root: string, proposal: Proposal): boolean {
    const listing = this.listings.get(keyOf(root, proposal));
    return listing !== undefined && differs(listing);
  }

  /** Whether a stride's hunks are listed under their levels. */
  isGrouped(root: string, proposal: Proposal): boolean {
    return this.listings.get(keyOf(root, proposal))?.isGrouped ?? false;
  }

  /** Lets every proposal take its newest order. */
  release(): void {
    for (const listing of this.listings.values()) {
      listing.isHeld = false;
      this.adopt(listing);
    }
  }

  /** Whether a proposal's rows have moved so lately that the person may not have noticed. */
  hasJustMoved(root: string, proposal: Proposal): boolean {
    const movedAt = this.listings.get(keyOf(root, proposal))?.movedAt ?? -Infinity;
    return Date.now() - movedAt < UNSETTLED;
  }

  private adopt(listing: Listing): void {
    if (differs(listing)) listing.movedAt = Date.now();
    listing.shown = listing.latest;
    listing.isGrouped = listing.hasGroups;
  }
}

/** Compares hunks by risk. A stride goes level by level, and all its folded hunks stay last. */
export function byRisk({ stride = [] }: Proposal): (a: Hunk, b: Hunk) => number {
  const placeOf = ({ group, folded }: Hunk): number =>
    group && !folded ? stride.indexOf(group) : stride.length;
  return (a, b) => placeOf(a) - placeOf(b) || (a.rank ?? 0) - (b.rank ?? 0);
}

function differs({ shown, latest, isGrouped, hasGroups }: Listing): boolean {
  return shown.join() !== latest.join() || isGrouped !== hasGroups;
}

function keyOf(root: string, { level, proposal }: Proposal): string {
  return `${root} ${level} ${proposal}`;
}
