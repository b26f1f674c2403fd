package core_test

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

// TestOnPostgres runs the tests of the store again; newSite goes by the test's name.
func TestOnPostgres(t *testing.T) {
	testkit.Postgres(t)
	for _, test := range []func(*testing.T){
		TestBudgetsAreExactAndSlide, TestBudgetsAreChargedAllOrNone, TestObservingStopsFreezesAlone, TestEnginesShareOneStore,
		TestAChangedStoreFailsAndAuthorizesNothing, TestARunningProcessNoticesARollback, TestAFailedCommitRefusesAndChargesNothing,
		TestANewerStoreIsRefused, TestSecretsAreNeverStoredAndPruningErases, TestRotationIsFollowed,
		TestATargetNeedsASource, TestAnInjectionPutsTheSessionInDoubt, TestForgettingOnlyHolds,
		TestAnApprovalReleasesThatCallOnce, TestApprovalNeverOverridesTheMoment, TestAQuorumIsOfDifferentPeople, TestBadAnswersAreRefused,
		TestRejectionAndExpiry, TestTheQueueIsBounded, TestRestoredRowsReleaseNothing, TestAnIdempotencyKeyReleasesOnce, TestKeys,
		TestARevocationIsNotUndone, TestAChangedToolIsHeldUntilAccepted,
		TestPastItsQuotaAnAgentIsRefusedForTheDay, TestJustCallsThatNobodyNeedsLoseTheirBodies, TestAPinThatIsGoneLetsNoChangeThrough,
		TestAPersonEndsAnEscalatedRun, TestAnAnswerToARunIsRefusedInDoubt, TestAChangedStoreCompletesNoRun, TestARunKeepsNoSecret,
		TestAChangeNeedsASecondAdmin, TestNobodyMakesTheirOwnSecondPerson, TestTheMostSpecificGuardPolicyCovers, TestAnEditedPolicyAuthorizesNothing,
		TestAnApprovalSignedAheadCoversWhatItNames, TestTheMoreSevereAnswerStands, TestAPolicyReplacedBeforeReleaseStopsIt, TestChangingAnyFieldOfAReceiptFails,
		TestASpecTakesEffectForItsAgentsAlone, TestAnEditedSpecAuthorizesNothing, TestAnEscalatedRunKeepsItsSpec,
		TestAProposalCarriesEvidence, TestEvidenceGoesStale, TestADamagedPolicyCanBeReplaced, TestReplayAgreesWithTheEngine, TestReplayCountsWhatItCannotJudge,
		TestASessionRemembersWhatThePolicyDeclares, TestHistoryFromBeforeARuleIsUnknown, TestAnEditToWhatIsRememberedRefusesAndShows,
		TestReplicasRacingOneUsersBudgetNeverOverspend, TestEachValueHasItsBalance, TestRecordsAreFoundByUserAndSession,
		TestOldBalancesAndSessionsAreClearedAway, TestAKeyExpires, TestAKeysIssuerAndUseAreKept, TestARetiredAgentStaysRetired,
		TestReplayUsesWhatTheSessionHadRead, TestReplayUsesWhatCameBefore, TestMemoryAgreesWithTheEngine,
		TestALinkEnrolsOnce, TestAVisitEnds, TestAChallengeSignsInOnce, TestAPasskeyApprovesAsItsPerson, TestTalliesAndSearchesAgreeWithTheLog,
	} {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".Test")+len(".Test"):], test)
	}
}
